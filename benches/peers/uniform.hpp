// Random input as a function of the index: the device fills an array in parallel, and the host
// knows any element without a download.
#pragma once

#include <cstddef>
#include <cstdint>

#ifdef __CUDACC__
#define PEERS_HOST_DEVICE __host__ __device__
#else
#define PEERS_HOST_DEVICE
#endif

namespace peers {

struct Uniform {
    std::uint32_t seed;
    float low;
    float high;

    // SplitMix64's mixing steps. boost_compute.cpp repeats this function in OpenCL C.
    PEERS_HOST_DEVICE float operator()(std::size_t index) const {
        std::uint64_t bits = ((std::uint64_t{seed} << 32) + index) * 0x9e3779b97f4a7c15u;
        bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9u;
        bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebu;
        return low + (high - low) * (static_cast<float>(bits >> 40) / 16777216.0f);
    }
};

} // namespace peers
