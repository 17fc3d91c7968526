// What every C++ peer shares: arguments, timing, checks and the output that `compare` reads.
//
// A peer is a list of `Row`s handed to `run_rows`. It takes `[--log2 N] [ROW...]` and prints
// `row<TAB>implementation<TAB>device<TAB>median milliseconds` for each row that passed its check.
#pragma once

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <functional>
#include <future>
#include <set>
#include <sstream>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace peers {

// Timing

// The median wall time of `work`. `restore` is not timed: it gives work that is done in place its
// input before each run. Both must wait for the device themselves.
template <class Restore, class Work> double median_milliseconds(Restore restore, Work work) {
    constexpr std::size_t most_runs = 51;
    constexpr double budget_milliseconds = 500;
    using Clock = std::chrono::steady_clock;

    restore();
    work(); // Untimed: the first run builds kernels and fills allocator caches.
    std::vector<double> times;
    for (double spent = 0; times.size() < most_runs && spent < budget_milliseconds;) {
        restore();
        const auto start = Clock::now();
        work();
        times.push_back(std::chrono::duration<double, std::milli>(Clock::now() - start).count());
        spent += times.back();
    }
    std::sort(times.begin(), times.end());
    return times[times.size() / 2];
}

template <class Work> double median_milliseconds(Work work) {
    return median_milliseconds([] {}, work);
}

// Checks

struct Expected {
    double value;
    double tolerance;
};

inline Expected exactly(double value) { return {value, 0}; }

inline void check_value(const std::string& what, double actual, Expected expected) {
    // This way round, a NaN fails.
    if (std::abs(actual - expected.value) <= expected.tolerance) {
        return;
    }
    std::ostringstream message;
    message.precision(10);
    message << what << " is " << actual << ", expected " << expected.value << " within "
            << expected.tolerance;
    throw std::runtime_error(message.str());
}

template <class Array>
void check_element(const Array& array, std::size_t index, Expected expected) {
    check_value("element " + std::to_string(index), array.read(index), expected);
}

// Checks evenly spaced elements, the first and last among them, of anything with `size()` and
// `read(index)`.
template <class Array, class ExpectedAt>
void check_sample(const Array& array, ExpectedAt expected_at, std::size_t most_samples = 1000) {
    const std::size_t samples = std::min(array.size(), most_samples);
    for (std::size_t sample = 0; sample < samples; ++sample) {
        const std::size_t index = sample == 0 ? 0 : sample * (array.size() - 1) / (samples - 1);
        check_element(array, index, expected_at(index));
    }
}

// `summarize(begin, end)` of consecutive pieces of the indices below `count`, in order. It uses
// every core: on one, a pass over 2^28 elements can take longer than all the timing.
template <class Summarize> auto summarize_pieces(std::size_t count, Summarize summarize) {
    const std::size_t pieces = std::min<std::size_t>(count, 251); // Prime, to end inside tiles.
    const std::size_t threads = std::max(1u, std::thread::hardware_concurrency());
    std::vector<decltype(summarize(count, count))> summaries(pieces);
    std::vector<std::future<void>> workers;
    for (std::size_t thread = 0; thread < threads; ++thread) {
        workers.push_back(std::async(std::launch::async, [&, thread] {
            for (std::size_t piece = thread; piece < pieces; piece += threads) {
                summaries[piece] = summarize(count * piece / pieces, count * (piece + 1) / pieces);
            }
        }));
    }
    for (auto& worker : workers) {
        worker.get();
    }
    return summaries;
}

// What an f32 sum of `term(0)` to `term(count - 1)` should give. Rounding error grows with the
// terms' magnitudes, not with the total, which may cancel.
template <class Term> Expected expected_sum(std::size_t count, Term term) {
    constexpr double relative_tolerance = 1e-4;
    const auto sum_range = [&term](std::size_t begin, std::size_t end) {
        Expected sum{0, 0};
        for (std::size_t index = begin; index < end; ++index) {
            const double value = term(index);
            sum.value += value;
            sum.tolerance += relative_tolerance * std::abs(value);
        }
        return sum;
    };

    Expected total{0, 0};
    for (const Expected& sum : summarize_pieces(count, sum_range)) {
        total.value += sum.value;
        total.tolerance += sum.tolerance;
    }
    return total;
}

// Times `reduce`, which returns its result to the host, and checks that result.
template <class Reduce> double measure_reduce(Reduce reduce, Expected expected) {
    double result = 0;
    const double milliseconds = median_milliseconds([&] { result = reduce(); });
    check_value("the result", result, expected);
    return milliseconds;
}

// Arguments and output

struct Row {
    const char* name;
    const char* implementation;
    // Sets up `count` elements, times the work, checks it and returns the median milliseconds.
    std::function<double(std::size_t count)> measure;
};

struct Arguments {
    int log2 = 28;
    std::set<std::string> rows;

    bool selects(const Row& row) const { return rows.empty() || rows.count(row.name) != 0; }
};

inline int parse_log2(const std::string& text) {
    const char* const end = text.data() + text.size();
    int log2 = -1;
    if (std::from_chars(text.data(), end, log2).ptr != end || log2 < 0 || log2 > 31) {
        throw std::invalid_argument("--log2 takes a number from 0 to 31");
    }
    return log2;
}

inline Arguments parse_arguments(int argc, char** argv) {
    Arguments arguments;
    for (int position = 1; position < argc; ++position) {
        const std::string argument = argv[position];
        if (argument == "--log2") {
            arguments.log2 = parse_log2(++position < argc ? argv[position] : "");
        } else if (argument[0] == '-') {
            throw std::invalid_argument("the arguments are [--log2 N] [ROW...], not " + argument);
        } else {
            arguments.rows.insert(argument);
        }
    }
    return arguments;
}

// Runs the selected rows and returns the exit status. A row that fails does not stop the others.
inline int run_rows(int argc, char** argv, const std::function<std::string()>& device_name,
                    const std::vector<Row>& rows) {
    Arguments arguments;
    try {
        arguments = parse_arguments(argc, argv);
    } catch (const std::invalid_argument& error) {
        std::fprintf(stderr, "%s: %s\n", argv[0], error.what());
        return 2;
    }

    int status = 0;
    for (const Row& row : rows) {
        if (!arguments.selects(row)) {
            continue;
        }
        try {
            const std::string device = device_name();
            const double milliseconds = row.measure(std::size_t{1} << arguments.log2);
            std::printf("%s\t%s\t%s\t%.6f\n", row.name, row.implementation, device.c_str(),
                        milliseconds);
            std::fflush(stdout);
        } catch (const std::exception& error) {
            std::fprintf(stderr, "%s, %s: %s\n", row.implementation, row.name, error.what());
            status = 1;
        }
    }
    return status;
}

} // namespace peers
