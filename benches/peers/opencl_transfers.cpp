// Plain blocking OpenCL transfers between a `std::vector` and a buffer that both already exist.
// Boost.Compute only sets things up: the timed calls are the C API's.

#include "boost_array.hpp"
#include "harness.hpp"

using namespace peers;

constexpr UniformInteger payload{1, 1ull << 32};

void check_opencl(cl_int status) {
    if (status != CL_SUCCESS) {
        throw compute::opencl_error(status);
    }
}

double measure_upload(std::size_t count) {
    const std::vector<std::uint32_t> host = random_array(count, payload).read_first(count);
    const DeviceArray<std::uint32_t> device(count);
    const double milliseconds = median_milliseconds([&] {
        check_opencl(clEnqueueWriteBuffer(queue().get(), device.buffer().get(), CL_TRUE, 0,
                                          count * sizeof host[0], host.data(), 0, nullptr,
                                          nullptr));
        queue().finish(); // A blocking write may return before the device has the data.
    });
    check_sample(device, [](std::size_t index) { return exactly(payload(index)); });
    return milliseconds;
}

struct HostArray {
    std::vector<std::uint32_t> values;

    std::size_t size() const { return values.size(); }
    std::uint32_t read(std::size_t index) const { return values[index]; }
};

double measure_download(std::size_t count) {
    const auto device = random_array(count, payload);
    HostArray host{std::vector<std::uint32_t>(count, ~0u)}; // Filled, so that its pages exist.
    const double milliseconds = median_milliseconds([&] {
        check_opencl(clEnqueueReadBuffer(queue().get(), device.buffer().get(), CL_TRUE, 0,
                                         count * sizeof host.values[0], host.values.data(), 0,
                                         nullptr, nullptr));
    });
    check_sample(host, [](std::size_t index) { return exactly(payload(index)); });
    return milliseconds;
}

int main(int argc, char** argv) {
    const std::vector<Row> rows{
        {"upload", "OpenCL", measure_upload},
        {"download", "OpenCL", measure_download},
    };
    return run_rows(argc, argv, opencl_device_name, rows);
}
