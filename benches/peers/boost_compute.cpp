// The vector rows in Boost.Compute. Its reduces allocate their own scratch and offer no way to
// pass any in, so their times include that.

#define CL_TARGET_OPENCL_VERSION 120

#include <boost/compute/algorithm/fill.hpp>
#include <boost/compute/algorithm/reduce.hpp>
#include <boost/compute/algorithm/transform.hpp>
#include <boost/compute/algorithm/transform_reduce.hpp>
#include <boost/compute/container/vector.hpp>
#include <boost/compute/core.hpp>
#include <boost/compute/functional.hpp>
#include <boost/compute/lambda.hpp>

#include "harness.hpp"
#include "vector_rows.hpp"

namespace compute = boost::compute;
using namespace peers;

// A CPU platform can be listed before the GPU's.
compute::device preferred_device() {
    const std::vector<compute::device> devices = compute::system::devices();
    if (devices.empty()) {
        throw std::runtime_error("there is no OpenCL device");
    }
    const auto gpu = std::find_if(devices.begin(), devices.end(), [](const auto& device) {
        return (device.type() & compute::device::gpu) != 0;
    });
    return gpu != devices.end() ? *gpu : devices.front();
}

compute::command_queue& queue() {
    // Never released: some drivers crash when that happens after `main`.
    static auto* const shared = [] {
        const compute::device device = preferred_device();
        return new compute::command_queue(compute::context(device), device);
    }();
    return *shared;
}

// `Uniform` in OpenCL C. If the two ever differ, every check fails.
constexpr const char* fill_uniform_source = R"(
    kernel void fill_uniform(global float* out, uint seed, float low, float high) {
        const size_t index = get_global_id(0);
        ulong bits = (((ulong)seed << 32) + index) * 0x9e3779b97f4a7c15UL;
        bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9UL;
        bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebUL;
        out[index] = low + (high - low) * ((float)(bits >> 40) * 0x1p-24f);
    }
)";

class DeviceArray {
  public:
    // Starts as NaNs, so that an unwritten element fails its check.
    explicit DeviceArray(std::size_t count) : values_(count, queue().get_context()) {
        compute::fill(begin(), end(), NAN, queue());
    }

    DeviceArray(std::size_t count, Uniform input) : values_(count, queue().get_context()) {
        const compute::context context = queue().get_context();
        const auto programs = compute::program_cache::get_global_cache(context);
        compute::kernel fill(
            programs->get_or_build("fill_uniform", "", fill_uniform_source, context),
            "fill_uniform");
        fill.set_args(values_.get_buffer(), input.seed, input.low, input.high);
        queue().enqueue_1d_range_kernel(fill, 0, count, 0);
    }

    std::size_t size() const { return values_.size(); }
    compute::buffer_iterator<float> begin() const { return values_.begin(); }
    compute::buffer_iterator<float> end() const { return values_.end(); }
    float read(std::size_t index) const { return (begin() + index).read(queue()); }

  private:
    compute::vector<float> values_;
};

BOOST_COMPUTE_FUNCTION(float, scaled_cos, (float x), { return cos(x / 100.0f); });
BOOST_COMPUTE_FUNCTION(float, square, (float x), { return x * x; });

template <class Term> double measure_sum_of(Term term, const DeviceArray& x, Expected expected) {
    const auto reduce = [&] {
        float total = 0;
        compute::transform_reduce(x.begin(), x.end(), &total, term, compute::plus<float>(),
                                  queue());
        return total;
    };
    return measure_reduce(reduce, expected);
}

double measure_map_cos(std::size_t count) {
    const DeviceArray x(count, x_input);
    const DeviceArray out(count);
    const double milliseconds = median_milliseconds([&] {
        compute::transform(x.begin(), x.end(), out.begin(), scaled_cos, queue());
        queue().finish();
    });
    check_sample(out, expected_map_cos);
    return milliseconds;
}

double measure_saxpy(std::size_t count) {
    using compute::lambda::_1;
    using compute::lambda::_2;
    const DeviceArray x(count, x_input);
    const DeviceArray y(count, y_input);
    const DeviceArray out(count);
    const double milliseconds = median_milliseconds([&] {
        compute::transform(x.begin(), x.end(), y.begin(), out.begin(), saxpy_factor * _1 + _2,
                           queue());
        queue().finish();
    });
    check_sample(out, expected_saxpy);
    return milliseconds;
}

double measure_sum(std::size_t count) {
    const DeviceArray x(count, x_input);
    const auto reduce = [&] {
        float total = 0;
        compute::reduce(x.begin(), x.end(), &total, queue());
        return total;
    };
    return measure_reduce(reduce, expected_x_sum(count));
}

double measure_cos_sum(std::size_t count) {
    return measure_sum_of(scaled_cos, DeviceArray(count, x_input), expected_cos_sum(count));
}

// Not `inner_product`, which adds floats on a single work-item.
double measure_dot(std::size_t count) {
    const DeviceArray x(count, x_input);
    const DeviceArray y(count, y_input);
    const DeviceArray total(1); // With two inputs, `transform_reduce` writes only to the device.
    const auto reduce = [&] {
        compute::transform_reduce(x.begin(), x.end(), y.begin(), total.begin(),
                                  compute::multiplies<float>(), compute::plus<float>(), queue());
        return total.read(0);
    };
    return measure_reduce(reduce, expected_dot(count));
}

double measure_small_sum(std::size_t) {
    return measure_sum_of(square, DeviceArray(small_count, x_input), expected_small_sum());
}

std::string device_name() { return queue().get_device().name(); }

int main(int argc, char** argv) {
    const std::vector<Row> rows{
        {"map_cos", "Boost.Compute", measure_map_cos},
        {"saxpy", "Boost.Compute", measure_saxpy},
        {"sum", "Boost.Compute", measure_sum},
        {"cos_sum", "Boost.Compute", measure_cos_sum},
        {"dot", "Boost.Compute", measure_dot},
        {"small_sum", "Boost.Compute", measure_small_sum},
    };
    return run_rows(argc, argv, device_name, rows);
}
