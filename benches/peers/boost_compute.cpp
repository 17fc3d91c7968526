// Every row that Boost.Compute has an algorithm for. Its algorithms allocate their own scratch and
// offer no way to pass any in, so their times include that.

#include "opencl_queue.hpp" // First, since it chooses the OpenCL version.

#include <boost/compute/algorithm/copy_if.hpp>
#include <boost/compute/algorithm/inclusive_scan.hpp>
#include <boost/compute/algorithm/reduce.hpp>
#include <boost/compute/algorithm/reduce_by_key.hpp>
#include <boost/compute/algorithm/sort.hpp>
#include <boost/compute/algorithm/sort_by_key.hpp>
#include <boost/compute/algorithm/transform.hpp>
#include <boost/compute/algorithm/transform_reduce.hpp>
#include <boost/compute/functional.hpp>
#include <boost/compute/lambda.hpp>

#include "boost_array.hpp"
#include "harness.hpp"
#include "sorting_rows.hpp"
#include "streaming_rows.hpp"
#include "vector_rows.hpp"

using namespace peers;

BOOST_COMPUTE_FUNCTION(float, scaled_cos, (float x), { return cos(x / 100.0f); });
BOOST_COMPUTE_FUNCTION(float, square, (float x), { return x * x; });
BOOST_COMPUTE_FUNCTION(float, kept_square, (float x), {
    const float y = x * 0.5f + 1.0f;
    return y > 250.0f ? y * y : 0.0f;
});

// On a CPU it adds each core's share in one chain, whose rounding errors pile up.
Expected allowing_for_drift(Expected sum) {
    const bool is_cpu = (queue().get_device().type() & compute::device::cpu) != 0;
    return {sum.value, sum.tolerance * (is_cpu ? 100 : 1)};
}

template <class Term>
double measure_sum_of(Term term, const DeviceArray<float>& x, Expected expected) {
    const auto reduce = [&] {
        float total = 0;
        compute::transform_reduce(x.begin(), x.end(), &total, term, compute::plus<float>(),
                                  queue());
        return total;
    };
    return measure_reduce(reduce, allowing_for_drift(expected));
}

double measure_map_cos(std::size_t count) {
    const auto x = random_array(count, x_input);
    const DeviceArray<float> out(count);
    const double milliseconds = median_milliseconds([&] {
        compute::transform(x.begin(), x.end(), out.begin(), scaled_cos, queue());
        queue().finish();
    });
    check_sample(out, expected_map_cos);
    return milliseconds;
}

double measure_saxpy(std::size_t count) {
    using compute::lambda::_1;
    using compute::lambda::_2;
    const auto x = random_array(count, x_input);
    const auto y = random_array(count, y_input);
    const DeviceArray<float> out(count);
    const double milliseconds = median_milliseconds([&] {
        compute::transform(x.begin(), x.end(), y.begin(), out.begin(), saxpy_factor * _1 + _2,
                           queue());
        queue().finish();
    });
    check_sample(out, expected_saxpy);
    return milliseconds;
}

double measure_sum(std::size_t count) {
    const auto x = random_array(count, x_input);
    const auto reduce = [&] {
        float total = 0;
        compute::reduce(x.begin(), x.end(), &total, queue());
        return total;
    };
    return measure_reduce(reduce, allowing_for_drift(expected_x_sum(count)));
}

double measure_cos_sum(std::size_t count) {
    return measure_sum_of(scaled_cos, random_array(count, x_input), expected_cos_sum(count));
}

// Not `inner_product`, which adds floats on a single work-item.
double measure_dot(std::size_t count) {
    const auto x = random_array(count, x_input);
    const auto y = random_array(count, y_input);
    const DeviceArray<float> total(
        1); // With two inputs, `transform_reduce` writes only to the device.
    const auto reduce = [&] {
        compute::transform_reduce(x.begin(), x.end(), y.begin(), total.begin(),
                                  compute::multiplies<float>(), compute::plus<float>(), queue());
        return total.read(0);
    };
    return measure_reduce(reduce, allowing_for_drift(expected_dot(count)));
}

double measure_small_sum(std::size_t) {
    return measure_sum_of(square, random_array(small_count, x_input), expected_small_sum());
}

template <const auto& input> double measure_scan(std::size_t count) {
    const auto in = random_array(count, input);
    const decltype(in) out(count);
    const double milliseconds = median_milliseconds([&] {
        compute::inclusive_scan(in.begin(), in.end(), out.begin(), queue());
        queue().finish();
    });
    check_scan(out, input);
    return milliseconds;
}

template <unsigned percent> double measure_filter(std::size_t count) {
    using compute::lambda::_1;
    const std::uint32_t threshold = threshold_keeping(percent);
    const auto in = random_array(count, u32_input);
    const DeviceArray<std::uint32_t> out(count);
    std::size_t kept = 0;
    const double milliseconds = median_milliseconds([&] {
        kept = compute::copy_if(in.begin(), in.end(), out.begin(), _1 < threshold, queue()) -
               out.begin();
        queue().finish();
    });
    check_filter(out, kept, threshold);
    return milliseconds;
}

// Boost.Compute sorts only in place.
template <const auto& input> double measure_sort(std::size_t count) {
    const auto keys = random_array(count, input);
    const auto restore = [&] { randomize(keys, input); };
    const double milliseconds = median_milliseconds(restore, [&] {
        compute::sort(keys.begin(), keys.end(), queue());
        queue().finish();
    });
    check_sort(keys, input);
    return milliseconds;
}

double measure_sort_pairs(std::size_t count) {
    const DeviceArray<std::uint32_t> keys(count);
    const DeviceArray<std::uint32_t> values(count);
    const auto restore = [&] {
        randomize(keys, u32_keys);
        randomize(values, pair_values);
    };
    const double milliseconds = median_milliseconds(restore, [&] {
        compute::sort_by_key(keys.begin(), keys.end(), values.begin(), queue());
        queue().finish();
    });
    check_sort_pairs(keys, values);
    return milliseconds;
}

template <const UniformInteger& key_input> double measure_group(std::size_t count) {
    const DeviceArray<std::uint32_t> keys(count);
    const DeviceArray<std::uint32_t> values(count);
    const DeviceArray<std::uint32_t> group_keys(key_input.bound);
    const DeviceArray<std::uint32_t> sums(key_input.bound);
    const auto restore = [&] {
        randomize(keys, key_input);
        randomize(values, pair_values);
    };
    std::size_t groups = 0;
    const double milliseconds = median_milliseconds(restore, [&] {
        compute::sort_by_key(keys.begin(), keys.end(), values.begin(), queue());
        const auto ends = compute::reduce_by_key(keys.begin(), keys.end(), values.begin(),
                                                 group_keys.begin(), sums.begin(), queue());
        queue().finish();
        groups = ends.first - group_keys.begin();
    });
    check_groups(group_keys.read_first(groups), sums.read_first(groups), count, key_input);
    return milliseconds;
}

double measure_filter_sum(std::size_t count) {
    return measure_sum_of(kept_square, random_array(count, x_input), expected_filter_sum(count));
}

int main(int argc, char** argv) {
    const std::vector<Row> rows{
        {"map_cos", "Boost.Compute", measure_map_cos},
        {"saxpy", "Boost.Compute", measure_saxpy},
        {"sum", "Boost.Compute", measure_sum},
        {"cos_sum", "Boost.Compute", measure_cos_sum},
        {"dot", "Boost.Compute", measure_dot},
        {"small_sum", "Boost.Compute", measure_small_sum},
        {"scan_u32", "Boost.Compute", measure_scan<u32_input>},
        {"scan_f32", "Boost.Compute", measure_scan<unit_input>},
        {"filter_1", "Boost.Compute", measure_filter<1>},
        {"filter_50", "Boost.Compute", measure_filter<50>},
        {"filter_99", "Boost.Compute", measure_filter<99>},
        {"sort_u32", "Boost.Compute", measure_sort<u32_keys>},
        {"sort_f32", "Boost.Compute", measure_sort<f32_keys>},
        {"sort_pairs", "Boost.Compute", measure_sort_pairs},
        {"sort_u16_values", "Boost.Compute", measure_sort<u16_keys>},
        {"group_1000", "Boost.Compute", measure_group<few_keys>},
        {"group_16m", "Boost.Compute", measure_group<many_keys>},
        {"filter_sum", "Boost.Compute", measure_filter_sum},
    };
    return run_rows(argc, argv, opencl_device_name, rows);
}
