// The rows of several steps in Thrust: grouping by key, and a filtered sum fused by hand.

#include <cuda/std/functional>
#include <thrust/execution_policy.h>
#include <thrust/reduce.h>
#include <thrust/sort.h>
#include <thrust/transform_reduce.h>

#include "caching_allocator.cuh"
#include "cuda_support.cuh"
#include "harness.hpp"
#include "sorting_rows.hpp"
#include "vector_rows.hpp"

using namespace peers;

double measure_group(std::size_t count, UniformInteger key_input) {
    const DeviceArray<std::uint32_t> keys(count);
    const DeviceArray<std::uint32_t> values(count);
    const DeviceArray<std::uint32_t> group_keys(key_input.bound);
    const DeviceArray<std::uint32_t> sums(key_input.bound);
    CachingAllocator scratch;
    const auto restore = [&] {
        randomize(keys, key_input);
        randomize(values, pair_values);
    };
    std::size_t groups = 0;
    const double milliseconds = median_milliseconds(restore, [&] {
        thrust::sort_by_key(thrust::cuda::par(scratch), keys.begin(), keys.end(), values.begin());
        const auto ends =
            thrust::reduce_by_key(thrust::cuda::par(scratch), keys.begin(), keys.end(),
                                  values.begin(), group_keys.begin(), sums.begin());
        groups = ends.first - group_keys.begin();
    });
    check_groups(group_keys.read_first(groups), sums.read_first(groups), count, key_input);
    return milliseconds;
}

struct KeptSquare {
    __host__ __device__ float operator()(float x) const {
        const float y = x * 0.5f + 1.0f;
        return y > 250.0f ? y * y : 0.0f;
    }
};

double measure_filter_sum(std::size_t count) {
    const auto x = random_array(count, x_input);
    CachingAllocator scratch;
    const auto reduce = [&] {
        return thrust::transform_reduce(thrust::cuda::par(scratch), x.begin(), x.end(),
                                        KeptSquare(), 0.0f, cuda::std::plus<float>());
    };
    return measure_reduce(reduce, expected_filter_sum(count));
}

int main(int argc, char** argv) {
    const std::vector<Row> rows{
        {"group_1000", "Thrust", [](std::size_t n) { return measure_group(n, few_keys); }},
        {"group_16m", "Thrust", [](std::size_t n) { return measure_group(n, many_keys); }},
        {"filter_sum", "Thrust", measure_filter_sum},
    };
    return run_rows(argc, argv, cuda_device_name, rows);
}
