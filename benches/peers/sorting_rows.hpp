// Inputs and checks of the rows that sort, or group by sorting.
#pragma once

#include <array>
#include <numeric>
#include <utility>

#include "harness.hpp"
#include "uniform.hpp"

namespace peers {

constexpr UniformInteger u32_keys{1, 1ull << 32};
constexpr UniformInteger u16_keys{1, 1u << 16};
constexpr Uniform f32_keys{1, -1000.0f, 1000.0f};
constexpr UniformInteger few_keys{1, 1000};
constexpr UniformInteger many_keys{1, 1u << 24};
constexpr UniformInteger pair_values{2, 1ull << 32};

// Sorts

// The input's keys within one band of values. Their count and two ends tell where a stable sort
// puts those ends, which spares the host a sort of its own.
struct Band {
    using KeyAndIndex = std::pair<double, std::size_t>;

    std::size_t count = 0;
    KeyAndIndex first{INFINITY, 0};
    KeyAndIndex last{-INFINITY, 0};

    void merge(const Band& other) {
        count += other.count;
        first = std::min(first, other.first);
        last = std::max(last, other.last);
    }
};

inline std::pair<double, double> key_range(Uniform keys) { return {keys.low, keys.high}; }
inline std::pair<double, double> key_range(UniformInteger keys) { return {0, keys.bound}; }

// Calls `check(position in the output, index in the input)` for both ends of every band.
template <class Input, class Check>
void check_band_ends(std::size_t count, Input keys, Check check) {
    constexpr int band_count = 256;
    const auto pieces = summarize_pieces(count, [keys](std::size_t begin, std::size_t end) {
        const auto [low, high] = key_range(keys);
        const double bands_per_unit = band_count / (high - low);
        std::array<Band, band_count> bands;
        for (std::size_t index = begin; index < end; ++index) {
            const double key = keys(index);
            const int band =
                std::min(static_cast<int>((key - low) * bands_per_unit), band_count - 1);
            bands[band].merge({1, {key, index}, {key, index}});
        }
        return bands;
    });

    std::size_t position = 0;
    for (int band = 0; band < band_count; ++band) {
        Band whole;
        for (const auto& bands : pieces) {
            whole.merge(bands[band]);
        }
        if (whole.count != 0) {
            check(position, whole.first.second);
            position += whole.count;
            check(position - 1, whole.last.second);
        }
    }
}

// A device may fuse the multiply and add that make a float key, and so round it differently.
inline double key_tolerance(Uniform keys) { return 1e-7 * (keys.high - keys.low); }
inline double key_tolerance(UniformInteger) { return 0; }

template <class Array, class Input> void check_sort(const Array& sorted, Input keys) {
    check_band_ends(sorted.size(), keys, [&](std::size_t position, std::size_t index) {
        check_element(sorted, position, {static_cast<double>(keys(index)), key_tolerance(keys)});
    });
}

template <class Array> void check_sort_pairs(const Array& keys, const Array& values) {
    check_band_ends(keys.size(), u32_keys, [&](std::size_t position, std::size_t index) {
        check_element(keys, position, exactly(u32_keys(index)));
        check_element(values, position, exactly(pair_values(index)));
    });
}

// Groups

// Adding up a key's values does not change the wrapping sum of these terms, but moving a value to
// another key does. The weight is odd, so that it loses no bit of the value.
inline std::uint32_t checksum_term(std::uint32_t key, std::uint32_t value) {
    return (static_cast<std::uint32_t>(random_bits(0, key) >> 32) | 1) * value;
}

inline void check_groups(const std::vector<std::uint32_t>& keys,
                         const std::vector<std::uint32_t>& sums, std::size_t count,
                         UniformInteger key_input) {
    if (std::adjacent_find(keys.begin(), keys.end(), std::greater_equal<>()) != keys.end()) {
        throw std::runtime_error("the groups' keys repeat or are out of order");
    }
    const auto pieces = summarize_pieces(count, [key_input](std::size_t begin, std::size_t end) {
        std::uint32_t checksum = 0;
        for (std::size_t index = begin; index < end; ++index) {
            checksum += checksum_term(key_input(index), pair_values(index));
        }
        return checksum;
    });
    const std::uint32_t expected = std::accumulate(pieces.begin(), pieces.end(), 0u);
    const std::uint32_t actual = std::inner_product(keys.begin(), keys.end(), sums.begin(), 0u,
                                                    std::plus<>(), checksum_term);
    check_value("the groups' checksum", actual, exactly(expected));
}

} // namespace peers
