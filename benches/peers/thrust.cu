// The vector rows in Thrust, and in CUB where it has a call of its own.

#include <cub/device/device_reduce.cuh>
#include <cuda/functional>
#include <cuda/std/functional>
#include <thrust/execution_policy.h>
#include <thrust/iterator/zip_iterator.h>
#include <thrust/reduce.h>
#include <thrust/transform.h>
#include <thrust/transform_reduce.h>

#include "caching_allocator.cuh"
#include "cuda_support.cuh"
#include "harness.hpp"
#include "vector_rows.hpp"

using namespace peers;

struct ScaledCos {
    __host__ __device__ float operator()(float x) const { return cosf(x / 100.0f); }
};

struct Saxpy {
    float factor;
    __host__ __device__ float operator()(float x, float y) const { return factor * x + y; }
};

struct Product {
    __host__ __device__ float operator()(thrust::tuple<float, float> pair) const {
        return thrust::get<0>(pair) * thrust::get<1>(pair);
    }
};

struct Square {
    __host__ __device__ float operator()(float x) const { return x * x; }
};

template <class Iterator, class Term>
double measure_sum_of(Term term, Iterator begin, std::size_t count, Expected expected) {
    CachingAllocator scratch;
    const auto reduce = [&] {
        return thrust::transform_reduce(thrust::cuda::par(scratch), begin, begin + count, term,
                                        0.0f, cuda::std::plus<float>());
    };
    return measure_reduce(reduce, expected);
}

// Thrust's fastest loads need this promise that a function ignores its arguments' addresses.
using cuda::proclaim_copyable_arguments;

// Under `thrust::device`, an algorithm waits for the device before it returns.
double measure_map_cos(std::size_t count) {
    const auto x = random_array(count, x_input);
    const DeviceArray<float> out(count);
    const double milliseconds = median_milliseconds([&] {
        thrust::transform(thrust::device, x.begin(), x.end(), out.begin(),
                          proclaim_copyable_arguments(ScaledCos()));
    });
    check_sample(out, expected_map_cos);
    return milliseconds;
}

double measure_saxpy(std::size_t count) {
    const auto x = random_array(count, x_input);
    const auto y = random_array(count, y_input);
    const DeviceArray<float> out(count);
    const double milliseconds = median_milliseconds([&] {
        thrust::transform(thrust::device, x.begin(), x.end(), y.begin(), out.begin(),
                          proclaim_copyable_arguments(Saxpy{saxpy_factor}));
    });
    check_sample(out, expected_saxpy);
    return milliseconds;
}

double measure_sum(std::size_t count) {
    const auto x = random_array(count, x_input);
    CachingAllocator scratch;
    return measure_reduce(
        [&] { return thrust::reduce(thrust::cuda::par(scratch), x.begin(), x.end()); },
        expected_x_sum(count));
}

double measure_cub_sum(std::size_t count) {
    const auto x = random_array(count, x_input);
    const DeviceArray<float> total(1);
    std::size_t scratch_bytes = 0;
    const auto sum_with = [&](void* scratch) {
        // A 32-bit count gives CUB 32-bit offsets, its fastest form.
        check_cuda(cub::DeviceReduce::Sum(scratch, scratch_bytes, x.begin(), total.begin(),
                                          static_cast<std::uint32_t>(count)));
    };
    sum_with(nullptr); // Only sets `scratch_bytes`.
    const DeviceArray<char> scratch(scratch_bytes);
    const auto reduce = [&] {
        sum_with(scratch.begin());
        return total.read(0);
    };
    return measure_reduce(reduce, expected_x_sum(count));
}

double measure_cos_sum(std::size_t count) {
    const auto x = random_array(count, x_input);
    return measure_sum_of(ScaledCos(), x.begin(), count, expected_cos_sum(count));
}

double measure_dot(std::size_t count) {
    const auto x = random_array(count, x_input);
    const auto y = random_array(count, y_input);
    const auto pairs = thrust::make_zip_iterator(x.begin(), y.begin());
    return measure_sum_of(Product(), pairs, count, expected_dot(count));
}

double measure_small_sum(std::size_t) {
    const auto x = random_array(small_count, x_input);
    return measure_sum_of(Square(), x.begin(), small_count, expected_small_sum());
}

int main(int argc, char** argv) {
    const std::vector<Row> rows{
        {"map_cos", "Thrust", measure_map_cos},
        {"saxpy", "Thrust", measure_saxpy},
        {"sum", "Thrust", measure_sum},
        {"sum", "CUB", measure_cub_sum},
        {"cos_sum", "Thrust", measure_cos_sum},
        {"dot", "Thrust", measure_dot},
        {"small_sum", "Thrust", measure_small_sum},
    };
    return run_rows(argc, argv, cuda_device_name, rows);
}
