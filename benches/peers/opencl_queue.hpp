// The one device and queue of an OpenCL peer.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120

#include <boost/compute/core.hpp>

#include <algorithm>
#include <stdexcept>
#include <string>
#include <vector>

namespace peers {

namespace compute = boost::compute;

// A CPU platform can be listed before the GPU's.
inline compute::device preferred_device() {
    const std::vector<compute::device> devices = compute::system::devices();
    if (devices.empty()) {
        throw std::runtime_error("there is no OpenCL device");
    }
    const auto gpu = std::find_if(devices.begin(), devices.end(), [](const auto& device) {
        return (device.type() & compute::device::gpu) != 0;
    });
    return gpu != devices.end() ? *gpu : devices.front();
}

inline compute::command_queue& queue() {
    // Never released: some drivers crash when that happens after `main`.
    static auto* const shared = [] {
        const compute::device device = preferred_device();
        return new compute::command_queue(compute::context(device), device);
    }();
    return *shared;
}

inline std::string opencl_device_name() { return queue().get_device().name(); }

} // namespace peers
