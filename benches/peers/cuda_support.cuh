// The CUDA runtime with its errors as exceptions and its memory owned.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "uniform.hpp"

namespace peers {

constexpr unsigned block_size = 256;

inline void check_cuda(cudaError_t status) {
    if (status != cudaSuccess) {
        throw std::runtime_error(std::string("CUDA: ") + cudaGetErrorString(status));
    }
}

inline std::string cuda_device_name() {
    cudaDeviceProp properties;
    check_cuda(cudaGetDeviceProperties(&properties, 0));
    return properties.name;
}

inline unsigned blocks_for(std::size_t threads) {
    return static_cast<unsigned>((threads + block_size - 1) / block_size);
}

template <class Kernel, class... Values>
void launch_and_wait(Kernel kernel, dim3 blocks, Values... values) {
    kernel<<<blocks, block_size>>>(values...);
    check_cuda(cudaGetLastError());
    check_cuda(cudaDeviceSynchronize());
}

template <class T> class DeviceArray {
  public:
    // Starts with every bit set, a NaN as a float, so that an unwritten element fails its check.
    explicit DeviceArray(std::size_t count) : count_(count) {
        T* memory = nullptr;
        check_cuda(cudaMalloc(&memory, count * sizeof(T)));
        memory_.reset(memory);
        check_cuda(cudaMemset(memory, 0xff, count * sizeof(T)));
    }

    std::size_t size() const { return count_; }
    T* begin() const { return memory_.get(); }
    T* end() const { return begin() + count_; }

    T read(std::size_t index) const {
        T value;
        check_cuda(cudaMemcpy(&value, begin() + index, sizeof(T), cudaMemcpyDeviceToHost));
        return value;
    }

    std::vector<T> read_first(std::size_t count) const {
        std::vector<T> values(count);
        check_cuda(cudaMemcpy(values.data(), begin(), count * sizeof(T), cudaMemcpyDeviceToHost));
        return values;
    }

  private:
    struct Free {
        void operator()(T* memory) const { cudaFree(memory); }
    };

    std::size_t count_;
    std::unique_ptr<T, Free> memory_;
};

template <class Input>
__global__ void write_input(typename Input::Value* out, std::size_t count, Input input) {
    const std::size_t index = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
    if (index < count) {
        out[index] = input(index);
    }
}

template <class Input>
void randomize(const DeviceArray<typename Input::Value>& array, Input input) {
    launch_and_wait(write_input<Input>, blocks_for(array.size()), array.begin(), array.size(),
                    input);
}

template <class Input>
DeviceArray<typename Input::Value> random_array(std::size_t count, Input input) {
    DeviceArray<typename Input::Value> array(count);
    randomize(array, input);
    return array;
}

} // namespace peers
