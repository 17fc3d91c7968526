// Merges and the sort by comparison in CUB, and the set operations in Thrust.

#include <cub/device/device_merge.cuh>
#include <cub/device/device_merge_sort.cuh>
#include <thrust/execution_policy.h>
#include <thrust/set_operations.h>
#include <thrust/sort.h>

#include "caching_allocator.cuh"
#include "cub_timing.cuh"

using namespace peers;

using Keys = DeviceArray<std::uint32_t>;

struct Descending {
    __host__ __device__ bool operator()(std::uint32_t a, std::uint32_t b) const {
        return b >> 1 < a >> 1;
    }
};

Keys sorted_keys(std::uint32_t seed, std::size_t count) {
    Keys keys = random_array(count, UniformInteger{seed, 1ull << 32});
    thrust::sort(thrust::device, keys.begin(), keys.end());
    return keys;
}

// The start of the result must be the start of what `plain` makes of the inputs' starts.
template <class Plain>
void check_start(const Keys& a, const Keys& b, const Keys& result, Plain plain) {
    const std::size_t count = std::min<std::size_t>(a.size(), 1 << 16);
    const auto first = a.read_first(count), second = b.read_first(count);
    std::vector<std::uint32_t> expected;
    plain(first.begin(), first.end(), second.begin(), second.end(), std::back_inserter(expected));
    expected.resize(expected.size() / 4);
    check_value("equality", result.read_first(expected.size()) == expected, exactly(true));
}

double measure_merge(std::size_t count) {
    const Keys a = sorted_keys(1, count / 2), b = sorted_keys(2, count / 2), merged(count);
    const double milliseconds = median_cub_milliseconds([&](void* scratch, std::size_t& bytes) {
        return cub::DeviceMerge::MergeKeys(scratch, bytes, a.begin(), a.size(), b.begin(), b.size(),
                                           merged.begin());
    });
    check_start(a, b, merged, [](auto... all) { std::merge(all...); });
    return milliseconds;
}

template <class Call, class Plain>
double measure_sets(std::size_t count, Call thrusts, Plain plain) {
    const Keys a = sorted_keys(1, count / 2), b = sorted_keys(2, count / 2), result(count);
    CachingAllocator scratch;
    const double milliseconds = median_milliseconds([&] {
        thrusts(thrust::cuda::par(scratch), a.begin(), a.end(), b.begin(), b.end(), result.begin());
    });
    check_start(a, b, result, plain);
    return milliseconds;
}

double measure_union(std::size_t count) {
    return measure_sets(
        count, [](auto... all) { thrust::set_union(all...); },
        [](auto... all) { std::set_union(all...); });
}

double measure_intersection(std::size_t count) {
    return measure_sets(
        count, [](auto... all) { thrust::set_intersection(all...); },
        [](auto... all) { std::set_intersection(all...); });
}

double measure_sorted_by(std::size_t count) {
    const Keys keys = random_array(count, UniformInteger{1, 1ull << 32}), sorted(count);
    const double milliseconds = median_cub_milliseconds([&](void* scratch, std::size_t& bytes) {
        return cub::DeviceMergeSort::StableSortKeysCopy(scratch, bytes, keys.begin(),
                                                        sorted.begin(), narrow(count), Descending());
    });
    const bool is_sorted =
        thrust::is_sorted(thrust::device, sorted.begin(), sorted.end(), Descending());
    check_value("the order", is_sorted && sorted.read(0) > sorted.read(count - 1), exactly(true));
    return milliseconds;
}

int main(int argc, char** argv) {
    const std::vector<Row> rows{
        {"merge", "CUB", measure_merge},
        {"set_union", "Thrust", measure_union},
        {"set_intersection", "Thrust", measure_intersection},
        {"sorted_by", "CUB", measure_sorted_by},
    };
    return run_rows(argc, argv, cuda_device_name, rows);
}
