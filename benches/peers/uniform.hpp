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

// SplitMix64's mixing steps. boost_array.hpp repeats this and the uniform inputs in OpenCL C.
PEERS_HOST_DEVICE inline std::uint64_t random_bits(std::uint32_t seed, std::size_t index) {
    std::uint64_t bits = ((std::uint64_t{seed} << 32) + index) * 0x9e3779b97f4a7c15u;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9u;
    return (bits ^ (bits >> 27)) * 0x94d049bb133111ebu;
}

struct Uniform {
    using Value = float;

    std::uint32_t seed;
    float low;
    float high;

    PEERS_HOST_DEVICE float operator()(std::size_t index) const {
        const float unit = static_cast<float>(random_bits(seed, index) >> 40) / 16777216.0f;
        return low + (high - low) * unit;
    }
};

// From 0 up to `bound`, which is left out and is at most 2^32.
struct UniformInteger {
    using Value = std::uint32_t;

    std::uint32_t seed;
    std::uint64_t bound;

    PEERS_HOST_DEVICE std::uint32_t operator()(std::size_t index) const {
        return static_cast<std::uint32_t>(((random_bits(seed, index) >> 32) * bound) >> 32);
    }
};

} // namespace peers
