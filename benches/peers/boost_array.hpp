// Boost.Compute's vector with random contents, shaped like the CUDA peers' so that checks take
// both.
#pragma once

#include "opencl_queue.hpp" // First, since it chooses the OpenCL version.

#include <boost/compute/algorithm/copy_n.hpp>
#include <boost/compute/container/vector.hpp>
#include <boost/compute/utility/program_cache.hpp>

#include "uniform.hpp"

namespace peers {

template <class T> class DeviceArray {
  public:
    // Starts with every bit set, a NaN as a float, so that an unwritten element fails its check.
    explicit DeviceArray(std::size_t count) : values_(count, queue().get_context()) {
        const cl_uint ones = ~cl_uint{0};
        queue().enqueue_fill_buffer(buffer(), &ones, sizeof ones, 0, count * sizeof(T));
    }

    std::size_t size() const { return values_.size(); }
    const compute::buffer& buffer() const { return values_.get_buffer(); }
    compute::buffer_iterator<T> begin() const { return values_.begin(); }
    compute::buffer_iterator<T> end() const { return values_.end(); }
    T read(std::size_t index) const { return (begin() + index).read(queue()); }

    std::vector<T> read_first(std::size_t count) const {
        std::vector<T> values(count);
        compute::copy_n(begin(), count, values.begin(), queue());
        return values;
    }

  private:
    compute::vector<T> values_;
};

// uniform.hpp in OpenCL C. If the two ever differ, every check fails.
constexpr const char* uniform_source = R"(
    ulong random_bits(uint seed) {
        ulong bits = (((ulong)seed << 32) + get_global_id(0)) * 0x9e3779b97f4a7c15UL;
        bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9UL;
        return (bits ^ (bits >> 27)) * 0x94d049bb133111ebUL;
    }

    kernel void write_floats(global float* out, uint seed, float low, float high) {
        out[get_global_id(0)] = low + (high - low) * ((float)(random_bits(seed) >> 40) * 0x1p-24f);
    }

    kernel void write_integers(global uint* out, uint seed, ulong bound) {
        out[get_global_id(0)] = (uint)(((random_bits(seed) >> 32) * bound) >> 32);
    }
)";

template <class T, class... Values>
void write_and_wait(const char* kernel_name, const DeviceArray<T>& array, Values... values) {
    const compute::context context = queue().get_context();
    const auto programs = compute::program_cache::get_global_cache(context);
    compute::kernel write(programs->get_or_build("uniform", "", uniform_source, context),
                          kernel_name);
    write.set_args(array.buffer(), values...);
    queue().enqueue_1d_range_kernel(write, 0, array.size(), 0);
    queue().finish();
}

inline void randomize(const DeviceArray<float>& array, Uniform input) {
    write_and_wait("write_floats", array, input.seed, input.low, input.high);
}

inline void randomize(const DeviceArray<std::uint32_t>& array, UniformInteger input) {
    write_and_wait("write_integers", array, input.seed, cl_ulong{input.bound});
}

template <class Input>
DeviceArray<typename Input::Value> random_array(std::size_t count, Input input) {
    DeviceArray<typename Input::Value> array(count);
    randomize(array, input);
    return array;
}

} // namespace peers
