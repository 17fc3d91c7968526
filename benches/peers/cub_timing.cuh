// Times a CUB algorithm with its scratch memory already allocated.
#pragma once

#include "cuda_support.cuh"
#include "harness.hpp"

namespace peers {

inline void wait_for_device() { check_cuda(cudaDeviceSynchronize()); }

// `call(scratch, scratch_bytes)` starts the algorithm, and `finish()` waits for it.
template <class Call, class Finish = void (*)()>
double median_cub_milliseconds(Call call, Finish finish = wait_for_device) {
    std::size_t scratch_bytes = 0;
    check_cuda(call(nullptr, scratch_bytes)); // Only sets `scratch_bytes`.
    // Never empty, since CUB would take a null pointer for another question about the size.
    const DeviceArray<char> scratch(std::max<std::size_t>(scratch_bytes, 1));
    return median_milliseconds([&] {
        check_cuda(call(scratch.begin(), scratch_bytes));
        finish();
    });
}

// A 32-bit count gives CUB 32-bit offsets, its fastest form.
inline std::uint32_t narrow(std::size_t count) { return static_cast<std::uint32_t>(count); }

} // namespace peers
