// Plain hand-written CUDA kernels: one thread per output, no shared memory, fixed sizes.
//
// Built with Rust's rounding rules: no fused multiply-add, precise division and square root.

#include "cuda_support.cuh"
#include "harness.hpp"

using namespace peers;

__device__ unsigned thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

// Mandelbrot

constexpr unsigned mandelbrot_side = 4096;

__host__ __device__ unsigned escape_steps(unsigned index) {
    const unsigned row = index / mandelbrot_side;
    const unsigned column = index % mandelbrot_side;
    const float cr = -2.0f + 3.0f * static_cast<float>(column) / mandelbrot_side;
    const float ci = -1.5f + 3.0f * static_cast<float>(row) / mandelbrot_side;
    float x = 0.0f;
    float y = 0.0f;
    unsigned steps = 0;
    while (steps < 1000 && x * x + y * y <= 4.0f) {
        const float next_x = x * x - y * y + cr;
        y = 2.0f * x * y + ci;
        x = next_x;
        ++steps;
    }
    return steps;
}

__global__ void mandelbrot(unsigned* out) {
    const unsigned index = thread_index();
    if (index < mandelbrot_side * mandelbrot_side) {
        out[index] = escape_steps(index);
    }
}

double measure_mandelbrot(std::size_t) {
    const DeviceArray<unsigned> out(mandelbrot_side * mandelbrot_side);
    const double milliseconds = median_milliseconds(
        [&] { launch_and_wait(mandelbrot, blocks_for(out.size()), out.begin()); });
    // The iteration is chaotic, so f64 is no reference. The same f32 steps must agree exactly.
    check_sample(out, [](std::size_t index) {
        return Expected{static_cast<double>(escape_steps(static_cast<unsigned>(index))), 0};
    });
    return milliseconds;
}

// Black-Scholes

// The cumulative normal distribution, by Abramowitz and Stegun's polynomial.
__device__ float cnd(float d) {
    const float k = 1.0f / (1.0f + 0.2316419f * fabsf(d));
    const float polynomial =
        k *
        (0.31938153f + k * (-0.35656378f + k * (1.7814779f + k * (-1.821256f + k * 1.3302745f))));
    const float tail = 0.3989423f * expf(-0.5f * d * d) * polynomial;
    return d > 0.0f ? 1.0f - tail : tail;
}

__global__ void black_scholes(const float* __restrict__ spots, const float* __restrict__ strikes,
                              const float* __restrict__ terms, float* __restrict__ calls,
                              float* __restrict__ puts, unsigned count, float rate,
                              float volatility) {
    const unsigned index = thread_index();
    if (index >= count) {
        return;
    }
    const float spot = spots[index];
    const float strike = strikes[index];
    const float years = terms[index];
    const float root = volatility * sqrtf(years);
    const float d1 = (logf(spot / strike) + (rate + 0.5f * volatility * volatility) * years) / root;
    const float d2 = d1 - root;
    const float discounted = strike * expf(-rate * years);
    calls[index] = spot * cnd(d1) - discounted * cnd(d2);
    puts[index] = discounted * (1.0f - cnd(d2)) - spot * (1.0f - cnd(d1));
}

// The closed form with the exact distribution. `sign` is 1 for a call and -1 for a put.
Expected expected_price(double sign, double spot, double strike, double years, double rate,
                        double volatility) {
    const auto normal = [](double d) { return 0.5 * std::erfc(-d / std::sqrt(2.0)); };
    const double root = volatility * std::sqrt(years);
    const double discounted = strike * std::exp(-rate * years);
    const double d1 = std::log(spot / discounted) / root + root / 2;
    const double price =
        sign * (spot * normal(sign * d1) - discounted * normal(sign * (d1 - root)));
    return {price, 1e-5 * (spot + strike)};
}

double measure_black_scholes(std::size_t) {
    constexpr unsigned count = 1u << 26;
    constexpr float rate = 0.02f;
    constexpr float volatility = 0.30f;
    const Uniform spot{1, 5.0f, 30.0f};
    const Uniform strike{2, 1.0f, 100.0f};
    const Uniform years{3, 0.25f, 10.0f};

    const auto spots = random_array(count, spot);
    const auto strikes = random_array(count, strike);
    const auto terms = random_array(count, years);
    const DeviceArray<float> calls(count);
    const DeviceArray<float> puts(count);
    const double milliseconds = median_milliseconds([&] {
        launch_and_wait(black_scholes, blocks_for(count), spots.begin(), strikes.begin(),
                        terms.begin(), calls.begin(), puts.begin(), count, rate, volatility);
    });

    const auto check_prices = [&](const DeviceArray<float>& prices, double sign) {
        check_sample(prices, [&](std::size_t index) {
            return expected_price(sign, spot(index), strike(index), years(index), rate, volatility);
        });
    };
    check_prices(calls, 1);
    check_prices(puts, -1);
    return milliseconds;
}

// Stencil

// The grid's second dimension is the row, which saves each thread a division.
__global__ void stencil(const float* __restrict__ in, float* __restrict__ out, unsigned width,
                        unsigned height) {
    const unsigned column = thread_index();
    const unsigned row = blockIdx.y;
    if (column >= width) {
        return;
    }
    const unsigned index = row * width + column;
    if (row == 0 || row == height - 1 || column == 0 || column == width - 1) {
        out[index] = in[index];
    } else {
        out[index] = 0.2f * (in[index] + in[index - 1] + in[index + 1] + in[index - width] +
                             in[index + width]);
    }
}

double measure_stencil(std::size_t) {
    constexpr unsigned side = 8192;
    const Uniform cell{1, 0.0f, 1000.0f};

    const auto in = random_array(side * side, cell);
    const DeviceArray<float> out(side * side);
    const double milliseconds = median_milliseconds([&] {
        launch_and_wait(stencil, dim3(blocks_for(side), side), in.begin(), out.begin(), side, side);
    });

    check_sample(out, [&](std::size_t index) {
        const auto on_border = [](std::size_t line) { return line == 0 || line == side - 1; };
        const double centre = cell(index);
        if (on_border(index / side) || on_border(index % side)) {
            return Expected{centre, 0};
        }
        const double mean =
            (centre + cell(index - 1) + cell(index + 1) + cell(index - side) + cell(index + side)) /
            5;
        return Expected{mean, 1e-6 * mean};
    });
    return milliseconds;
}

// N-body

constexpr float softening = 0.01f;

__global__ void nbody(const float* __restrict__ x, const float* __restrict__ y,
                      const float* __restrict__ z, const float* __restrict__ mass,
                      float* __restrict__ out_x, float* __restrict__ out_y,
                      float* __restrict__ out_z, unsigned count) {
    const unsigned body = thread_index();
    if (body >= count) {
        return;
    }
    float ax = 0.0f;
    float ay = 0.0f;
    float az = 0.0f;
    for (unsigned other = 0; other < count; ++other) {
        const float dx = x[other] - x[body];
        const float dy = y[other] - y[body];
        const float dz = z[other] - z[body];
        const float r2 = dx * dx + dy * dy + dz * dz + softening;
        const float pull = mass[other] / (r2 * sqrtf(r2));
        ax += dx * pull;
        ay += dy * pull;
        az += dz * pull;
    }
    out_x[body] = ax;
    out_y[body] = ay;
    out_z[body] = az;
}

double measure_nbody(std::size_t) {
    constexpr unsigned count = 65536;
    const Uniform x{1, 0.0f, 1.0f};
    const Uniform y{2, 0.0f, 1.0f};
    const Uniform z{3, 0.0f, 1.0f};
    const Uniform mass{4, 0.0f, 1.0f};

    const auto xs = random_array(count, x);
    const auto ys = random_array(count, y);
    const auto zs = random_array(count, z);
    const auto masses = random_array(count, mass);
    const DeviceArray<float> ax(count);
    const DeviceArray<float> ay(count);
    const DeviceArray<float> az(count);
    const double milliseconds = median_milliseconds([&] {
        launch_and_wait(nbody, blocks_for(count), xs.begin(), ys.begin(), zs.begin(),
                        masses.begin(), ax.begin(), ay.begin(), az.begin(), count);
    });

    const auto expected_along = [&](Uniform axis, std::size_t body) {
        return expected_sum(count, [&](std::size_t other) {
            const auto gap = [&](Uniform position) {
                return double{position(other)} - position(body);
            };
            const double r2 = gap(x) * gap(x) + gap(y) * gap(y) + gap(z) * gap(z) + softening;
            return gap(axis) * mass(other) / (r2 * std::sqrt(r2));
        });
    };
    constexpr std::size_t samples = 32; // Each costs a pass over all bodies.
    check_sample(ax, [&](std::size_t body) { return expected_along(x, body); }, samples);
    check_sample(ay, [&](std::size_t body) { return expected_along(y, body); }, samples);
    check_sample(az, [&](std::size_t body) { return expected_along(z, body); }, samples);
    return milliseconds;
}

int main(int argc, char** argv) {
    const std::vector<Row> rows{
        {"mandelbrot", "CUDA", measure_mandelbrot},
        {"black_scholes", "CUDA", measure_black_scholes},
        {"stencil", "CUDA", measure_stencil},
        {"nbody", "CUDA", measure_nbody},
    };
    return run_rows(argc, argv, cuda_device_name, rows);
}
