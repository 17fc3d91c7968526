// The sort rows in CUB: its default radix sort over all 32 bits, which leaves the input intact.

#include <cub/device/device_radix_sort.cuh>

#include "cub_timing.cuh"
#include "sorting_rows.hpp"

using namespace peers;

template <class Input> double measure_sort(std::size_t count, Input input) {
    const auto keys = random_array(count, input);
    const DeviceArray<typename Input::Value> sorted(count);
    const double milliseconds = median_cub_milliseconds([&](void* scratch, std::size_t& bytes) {
        return cub::DeviceRadixSort::SortKeys(scratch, bytes, keys.begin(), sorted.begin(),
                                              narrow(count));
    });
    check_sort(sorted, input);
    return milliseconds;
}

double measure_sort_pairs(std::size_t count) {
    const auto keys = random_array(count, u32_keys);
    const auto values = random_array(count, pair_values);
    const DeviceArray<std::uint32_t> sorted_keys(count);
    const DeviceArray<std::uint32_t> sorted_values(count);
    const double milliseconds = median_cub_milliseconds([&](void* scratch, std::size_t& bytes) {
        return cub::DeviceRadixSort::SortPairs(scratch, bytes, keys.begin(), sorted_keys.begin(),
                                               values.begin(), sorted_values.begin(),
                                               narrow(count));
    });
    check_sort_pairs(sorted_keys, sorted_values);
    return milliseconds;
}

int main(int argc, char** argv) {
    const std::vector<Row> rows{
        {"sort_u32", "CUB", [](std::size_t n) { return measure_sort(n, u32_keys); }},
        {"sort_f32", "CUB", [](std::size_t n) { return measure_sort(n, f32_keys); }},
        {"sort_pairs", "CUB", measure_sort_pairs},
        {"sort_u16_values", "CUB", [](std::size_t n) { return measure_sort(n, u16_keys); }},
    };
    return run_rows(argc, argv, cuda_device_name, rows);
}
