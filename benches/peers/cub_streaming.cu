// The scan, filter, partition, argmax and histogram rows in CUB.

#include <cub/device/device_histogram.cuh>
#include <cub/device/device_partition.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

#include "cub_timing.cuh"
#include "streaming_rows.hpp"

using namespace peers;

template <class Input> double measure_scan(std::size_t count, Input input) {
    const auto in = random_array(count, input);
    const DeviceArray<typename Input::Value> out(count);
    const double milliseconds = median_cub_milliseconds([&](void* scratch, std::size_t& bytes) {
        return cub::DeviceScan::InclusiveSum(scratch, bytes, in.begin(), out.begin(),
                                             narrow(count));
    });
    check_scan(out, input);
    return milliseconds;
}

struct Below {
    std::uint32_t threshold;
    __host__ __device__ bool operator()(std::uint32_t x) const { return x < threshold; }
};

double measure_filter(std::size_t count, unsigned percent) {
    const Below keep{threshold_keeping(percent)};
    const auto in = random_array(count, u32_input);
    const DeviceArray<std::uint32_t> out(count);
    const DeviceArray<std::int64_t> kept_on_device(1);
    const auto select = [&](void* scratch, std::size_t& bytes) {
        return cub::DeviceSelect::If(scratch, bytes, in.begin(), out.begin(),
                                     kept_on_device.begin(), narrow(count), keep);
    };
    std::size_t kept = 0;
    const double milliseconds =
        median_cub_milliseconds(select, [&] { kept = kept_on_device.read(0); });
    check_filter(out, kept, keep.threshold);
    return milliseconds;
}

// CUB has the other half at the end of the same array, in reverse.
double measure_partition(std::size_t count) {
    const Below keep{threshold_keeping(50)};
    const auto in = random_array(count, u32_input);
    const DeviceArray<std::uint32_t> out(count);
    const DeviceArray<std::int64_t> kept_on_device(1);
    const auto partition = [&](void* scratch, std::size_t& bytes) {
        return cub::DevicePartition::If(scratch, bytes, in.begin(), out.begin(),
                                        kept_on_device.begin(), narrow(count), keep);
    };
    std::size_t kept = 0;
    const double milliseconds =
        median_cub_milliseconds(partition, [&] { kept = kept_on_device.read(0); });
    check_filter(out, kept, keep.threshold);
    return milliseconds;
}

double measure_argmax(std::size_t count) {
    const auto in = random_array(count, unit_input);
    const DeviceArray<float> largest(1);
    const DeviceArray<std::int64_t> index_on_device(1);
    const auto argmax = [&](void* scratch, std::size_t& bytes) {
        return cub::DeviceReduce::ArgMax(scratch, bytes, in.begin(), largest.begin(),
                                         index_on_device.begin(), narrow(count));
    };
    std::size_t index = 0;
    const double milliseconds =
        median_cub_milliseconds(argmax, [&] { index = index_on_device.read(0); });
    const auto pieces = summarize_pieces(count, [](std::size_t begin, std::size_t end) {
        float most = 0;
        for (; begin < end; ++begin) {
            most = std::max(most, unit_input(begin));
        }
        return most;
    });
    check_element(in, index, exactly(*std::max_element(pieces.begin(), pieces.end())));
    return milliseconds;
}

template <class Input> double measure_histogram(std::size_t count, Input input) {
    const auto samples = random_array(count, input);
    const DeviceArray<std::uint32_t> bins(histogram_bins);
    const double milliseconds = median_cub_milliseconds([&](void* scratch, std::size_t& bytes) {
        // This call wants a signed count, and narrows it by itself where it can.
        return cub::DeviceHistogram::HistogramEven(scratch, bytes, samples.begin(), bins.begin(),
                                                   histogram_bins + 1, 0.0f, 1.0f,
                                                   static_cast<std::int64_t>(count));
    });
    check_histogram(bins, count, input);
    return milliseconds;
}

int main(int argc, char** argv) {
    const std::vector<Row> rows{
        {"scan_u32", "CUB", [](std::size_t n) { return measure_scan(n, u32_input); }},
        {"scan_f32", "CUB", [](std::size_t n) { return measure_scan(n, unit_input); }},
        {"filter_1", "CUB", [](std::size_t n) { return measure_filter(n, 1); }},
        {"filter_50", "CUB", [](std::size_t n) { return measure_filter(n, 50); }},
        {"filter_99", "CUB", [](std::size_t n) { return measure_filter(n, 99); }},
        {"partition", "CUB", measure_partition},
        {"argmax", "CUB", measure_argmax},
        {"histogram_uniform", "CUB",
         [](std::size_t n) { return measure_histogram(n, unit_input); }},
        {"histogram_skewed", "CUB",
         [](std::size_t n) { return measure_histogram(n, skewed_input); }},
    };
    return run_rows(argc, argv, cuda_device_name, rows);
}
