// Inputs and checks of the rows that need one pass over their input: scans, filters and histograms.
#pragma once

#include <array>
#include <type_traits>

#include "harness.hpp"
#include "uniform.hpp"

namespace peers {

constexpr UniformInteger u32_input{1, 1ull << 32};
constexpr Uniform unit_input{1, 0.0f, 1.0f};

// Scans

// Checks the running sum at the end of each piece. Integer sums wrap.
template <class Array, class Input> void check_scan(const Array& sums, Input input) {
    constexpr bool is_exact = std::is_integral_v<typename Input::Value>;
    using Sum = std::conditional_t<is_exact, typename Input::Value, double>;
    const auto summarize = [input](std::size_t begin, std::size_t end) {
        Sum sum = 0;
        for (std::size_t index = begin; index < end; ++index) {
            sum += input(index);
        }
        return std::pair(end - 1, sum);
    };

    Sum total = 0;
    for (const auto& [last, sum] : summarize_pieces(sums.size(), summarize)) {
        total += sum;
        check_element(sums, last, {static_cast<double>(total), is_exact ? 0 : 1e-4 * total});
    }
}

// Filters

constexpr std::uint32_t threshold_keeping(unsigned percent) {
    return static_cast<std::uint32_t>(u32_input.bound * percent / 100);
}

// Checks the count, and the place of the last element that each piece keeps. `out` is as long as
// the input.
template <class Array>
void check_filter(const Array& out, std::size_t kept, std::uint32_t threshold) {
    struct Kept {
        std::size_t count;
        std::uint32_t last;
    };
    const auto summarize = [threshold](std::size_t begin, std::size_t end) {
        Kept piece{0, 0};
        for (std::size_t index = begin; index < end; ++index) {
            piece.count += u32_input(index) < threshold;
        }
        if (piece.count != 0) {
            do {
                piece.last = u32_input(--end);
            } while (piece.last >= threshold);
        }
        return piece;
    };

    std::size_t total = 0;
    for (const Kept& piece : summarize_pieces(out.size(), summarize)) {
        total += piece.count;
        if (piece.count != 0) {
            check_element(out, total - 1, exactly(piece.last));
        }
    }
    check_value("the count", kept, exactly(total));
}

// Histograms

constexpr int histogram_bins = 256;

// Half of these samples fall into the first bin.
struct Skewed {
    using Value = float;

    Uniform unit;

    PEERS_HOST_DEVICE float operator()(std::size_t index) const {
        const float u = unit(index);
        return u * u * u * u * u * u * u * u;
    }
};

constexpr Skewed skewed_input{unit_input};

// Exact, because scaling by a power of two does not round.
template <class Array, class Input>
void check_histogram(const Array& bins, std::size_t count, Input input) {
    const auto pieces = summarize_pieces(count, [input](std::size_t begin, std::size_t end) {
        std::array<std::uint32_t, histogram_bins> counts{};
        for (std::size_t index = begin; index < end; ++index) {
            ++counts[static_cast<int>(input(index) * histogram_bins)];
        }
        return counts;
    });
    check_sample(bins, [&](std::size_t bin) {
        std::size_t total = 0;
        for (const auto& counts : pieces) {
            total += counts[bin];
        }
        return exactly(total);
    });
}

} // namespace peers
