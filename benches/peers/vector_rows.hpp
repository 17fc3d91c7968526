// Inputs and right answers of the rows that every library peer runs.
#pragma once

#include "harness.hpp"
#include "uniform.hpp"

namespace peers {

constexpr Uniform x_input{1, 0.0f, 1000.0f};
constexpr Uniform y_input{2, 0.0f, 1000.0f};
constexpr float saxpy_factor = 2.5f;
constexpr std::size_t small_count = 1000;

inline double x_at(std::size_t index) { return x_input(index); }
inline double y_at(std::size_t index) { return y_input(index); }
inline double cos_at(std::size_t index) { return std::cos(x_at(index) / 100); }

// The tolerance leaves room for a division that is a few ulps off, as OpenCL allows.
inline Expected expected_map_cos(std::size_t index) { return {cos_at(index), 1e-5}; }

inline Expected expected_saxpy(std::size_t index) {
    const double value = saxpy_factor * x_at(index) + y_at(index);
    return {value, 1e-6 * value};
}

inline Expected expected_x_sum(std::size_t count) { return expected_sum(count, x_at); }

inline Expected expected_cos_sum(std::size_t count) { return expected_sum(count, cos_at); }

inline Expected expected_dot(std::size_t count) {
    return expected_sum(count, [](std::size_t index) { return x_at(index) * y_at(index); });
}

inline Expected expected_small_sum() {
    return expected_sum(small_count, [](std::size_t index) { return x_at(index) * x_at(index); });
}

inline Expected expected_filter_sum(std::size_t count) {
    return expected_sum(count, [](std::size_t index) {
        const float y = x_input(index) * 0.5f + 1.0f; // In f32, to keep the same elements.
        return y > 250.0f ? double{y} * y : 0.0;
    });
}

} // namespace peers
