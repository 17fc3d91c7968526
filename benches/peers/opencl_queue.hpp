// The one device and queue of an OpenCL peer.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120

#include <boost/compute/core.hpp>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <vector>

namespace peers {

namespace compute = boost::compute;

inline std::string lowercase(std::string text) {
    std::transform(text.begin(), text.end(), text.begin(),
                   [](unsigned char letter) { return static_cast<char>(std::tolower(letter)); });
    return text;
}

// The devices that `CLVEC_DEVICE` names. Its other forms leave the choice open.
inline std::vector<compute::device> wanted_devices() {
    const char* const variable = std::getenv("CLVEC_DEVICE");
    const std::string wanted = lowercase(variable != nullptr ? variable : "");
    const bool is_index =
        wanted.size() < 3 && wanted.find_first_not_of("0123456789") == wanted.npos;
    const bool is_name = !is_index && wanted != "host" && wanted != "gpu" && wanted != "opencl";
    std::vector<compute::device> devices;
    for (const compute::device& device : compute::system::devices()) {
        const compute::platform platform = device.platform();
        const std::string names =
            device.name() + '\n' + platform.name() + '\n' + platform.version();
        if (!is_name || lowercase(names).find(wanted) != names.npos) {
            devices.push_back(device);
        }
    }
    return devices;
}

// A CPU platform can be listed before the GPU's.
inline compute::device preferred_device() {
    const std::vector<compute::device> devices = wanted_devices();
    if (devices.empty()) {
        throw std::runtime_error("there is no OpenCL device, or none that CLVEC_DEVICE names");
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
