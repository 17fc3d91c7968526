// Joins, distinct keys and sums by key in hand-written CUDA. Each table is told its size, keeps one
// key value aside to mean "empty", and adds floats in any order.

#include <cub/block/block_reduce.cuh>

#include "cub_timing.cuh"

using namespace peers;

using Word = unsigned long long;

constexpr Word empty_slot = ~Word{0};
constexpr std::uint32_t empty_key = ~0u;
constexpr unsigned persistent_blocks = 2048;
constexpr std::uint32_t places = 1u << 20;
constexpr std::uint32_t few = 100;
constexpr UniformInteger any_values{2, 1ull << 32};
constexpr Uniform unit_values{2, 0.0f, 1.0f};

#define FOR_EACH(index, count)                                                                     \
    for (std::size_t index = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x; index < (count);  \
         index += std::size_t{gridDim.x} * blockDim.x)

__host__ __device__ std::uint32_t scattered(std::uint32_t key) {
    const std::uint32_t mixed = key * 0x9e3779b9u;
    return mixed ^ (mixed >> 15);
}

struct ScatteredKeys {
    using Value = std::uint32_t;

    UniformInteger numbers;

    __host__ __device__ Value operator()(std::size_t index) const {
        return scattered(numbers(index));
    }
};

struct EvenKeys {
    using Value = std::uint32_t;

    __host__ __device__ Value operator()(std::size_t index) const { return scattered(2 * index); }
};

__device__ std::uint32_t home(std::uint32_t key, std::uint32_t mask) {
    key = (key ^ (key >> 16)) * 0x7feb352du;
    return (((key ^ (key >> 15)) * 0x846ca68bu) >> 4) & mask;
}

__device__ void add_block(Word own, Word* total) {
    const Word sum = cub::BlockReduce<Word, block_size>().Sum(own);
    if (threadIdx.x == 0) {
        atomicAdd(total, sum);
    }
}

template <class T> void clear(const DeviceArray<T>& array, int byte = 0) {
    check_cuda(cudaMemsetAsync(array.begin(), byte, array.size() * sizeof(T)));
}

__global__ void insert(const std::uint32_t* keys, const std::uint32_t* values, std::size_t count,
                       Word* slots, std::uint32_t mask) {
    FOR_EACH(row, count) {
        const Word entry = Word{keys[row]} << 32 | values[row];
        std::uint32_t at = home(keys[row], mask);
        while (atomicCAS(slots + at, empty_slot, entry) != empty_slot) {
            at = (at + 1) & mask;
        }
    }
}

__global__ void probe(const std::uint32_t* keys, const std::uint32_t* values, std::size_t count,
                      const Word* __restrict__ slots, std::uint32_t mask, Word* total) {
    Word sum = 0;
    FOR_EACH(row, count) {
        const std::uint32_t key = keys[row];
        for (std::uint32_t at = home(key, mask); slots[at] != empty_slot; at = (at + 1) & mask) {
            if (slots[at] >> 32 == key) {
                sum += values[row] ^ static_cast<std::uint32_t>(slots[at]);
                break;
            }
        }
    }
    add_block(sum, total);
}

double measure_join(std::size_t count) {
    const std::size_t lefts = count / 2, rights = std::max<std::size_t>(count / 16, 4);
    const UniformInteger numbers{1, 2 * rights}, right_input{3, 1ull << 32};
    const auto left_keys = random_array(lefts, ScatteredKeys{numbers});
    const auto left_values = random_array(lefts, any_values);
    const auto right_keys = random_array(rights, EvenKeys{});
    const auto right_values = random_array(rights, right_input);
    const DeviceArray<Word> slots(2 * rights), total(1);
    const std::uint32_t mask = narrow(slots.size() - 1);
    const auto join = [&] {
        clear(slots, 0xff);
        clear(total);
        insert<<<blocks_for(rights), block_size>>>(right_keys.begin(), right_values.begin(), rights,
                                                   slots.begin(), mask);
        probe<<<8 * persistent_blocks, block_size>>>(left_keys.begin(), left_values.begin(), lefts,
                                                     slots.begin(), mask, total.begin());
        return static_cast<double>(total.read(0));
    };
    const auto term = [&](std::size_t row) {
        return numbers(row) % 2 == 0 ? any_values(row) ^ right_input(numbers(row) / 2) : 0.0;
    };
    return measure_reduce(join, expected_sum(lefts, term));
}

__global__ void count_new(const std::uint32_t* keys, std::size_t count, std::uint32_t* slots,
                          std::uint32_t mask, Word* total) {
    Word found = 0;
    FOR_EACH(row, count) {
        const std::uint32_t key = keys[row];
        for (std::uint32_t at = home(key, mask);; at = (at + 1) & mask) {
            std::uint32_t seen = slots[at];
            if (seen == empty_key) {
                seen = atomicCAS(slots + at, empty_key, key);
            }
            found += seen == empty_key;
            if (seen == empty_key || seen == key) {
                break;
            }
        }
    }
    add_block(found, total);
}

double measure_unique(std::size_t count) {
    const auto keys = random_array(count, ScatteredKeys{{1, places}});
    const DeviceArray<std::uint32_t> slots(4 * places);
    const DeviceArray<Word> total(1);
    const auto distinct = [&] {
        clear(slots, 0xff);
        clear(total);
        count_new<<<8 * persistent_blocks, block_size>>>(keys.begin(), count, slots.begin(),
                                                         4 * places - 1, total.begin());
        return static_cast<double>(total.read(0));
    };
    const double unseen = places * std::exp(-static_cast<double>(count) / places);
    return measure_reduce(distinct, {places - unseen, 5 * std::sqrt(unseen)});
}

// The values are not negative, so their bits order as they do.
template <bool is_sum> __device__ void combine(float* total, float value) {
    if (is_sum) {
        atomicAdd(total, value);
    } else {
        atomicMax(reinterpret_cast<int*>(total), __float_as_int(value));
    }
}

template <bool is_sum>
__global__ void by_key(const uint4* keys, const float4* values, std::size_t runs, float* totals) {
    __shared__ float near[few][32];
    for (unsigned slot = threadIdx.x; slot < few * 32; slot += block_size) {
        near[slot / 32][slot % 32] = 0;
    }
    __syncthreads();
    FOR_EACH(run, runs) {
        const uint4 key = keys[run];
        const float4 value = values[run];
        combine<is_sum>(&near[key.x][threadIdx.x % 32], value.x);
        combine<is_sum>(&near[key.y][threadIdx.x % 32], value.y);
        combine<is_sum>(&near[key.z][threadIdx.x % 32], value.z);
        combine<is_sum>(&near[key.w][threadIdx.x % 32], value.w);
    }
    __syncthreads();
    if (threadIdx.x < few) {
        float total = 0;
        for (const float own : near[threadIdx.x]) {
            total = is_sum ? total + own : fmaxf(total, own);
        }
        combine<is_sum>(totals + threadIdx.x, total);
    }
}

template <bool is_sum> double measure_by_key(std::size_t count) {
    const UniformInteger numbers{1, few};
    const auto keys = random_array(count, numbers);
    const auto values = random_array(count, unit_values);
    const DeviceArray<float> totals(few);
    const auto reduce = [&] {
        clear(totals);
        by_key<is_sum><<<persistent_blocks, block_size>>>(
            reinterpret_cast<const uint4*>(keys.begin()),
            reinterpret_cast<const float4*>(values.begin()), count / 4, totals.begin());
        return totals.read_first(few)[7];
    };
    const auto term = [&](std::size_t row) { return numbers(row) == 7 ? unit_values(row) : 0.0f; };
    const Expected largest{1, 20.0 * few / count + 1e-7};
    return measure_reduce(reduce, is_sum ? expected_sum(count, term) : largest);
}

template <class T>
__global__ void add_at(const std::uint32_t* at, const T* values, std::size_t count, T* totals) {
    FOR_EACH(row, count) { atomicAdd(totals + at[row], values ? values[row] : T{1}); }
}

template <class T, class Term> double measure_adding(std::size_t count, const T* values, Term term) {
    const UniformInteger numbers{1, places};
    const auto at = random_array(count, numbers);
    const DeviceArray<T> totals(places);
    const double milliseconds = median_milliseconds([&] {
        clear(totals);
        launch_and_wait(add_at<T>, blocks_for(count), at.begin(), values, count, totals.begin());
    });
    const auto own = [&](std::size_t row) { return numbers(row) == numbers(0) ? term(row) : 0; };
    check_element(totals, numbers(0), expected_sum(count, own));
    return milliseconds;
}

double measure_scatter_sum(std::size_t count) {
    const auto values = random_array(count / 4, unit_values);
    return measure_adding(count / 4, values.begin(), unit_values);
}

double measure_bincount(std::size_t count) {
    return measure_adding<unsigned>(count, nullptr, [](std::size_t) { return 1; });
}

int main(int argc, char** argv) {
    const std::vector<Row> rows{
        {"join", "CUDA", measure_join},
        {"float_sum_100", "CUDA", measure_by_key<true>},
        {"float_max_100", "CUDA", measure_by_key<false>},
        {"unique_1m", "CUDA", measure_unique},
        {"scatter_sum", "CUDA", measure_scatter_sum},
        {"bincount_1m", "CUDA", measure_bincount},
    };
    return run_rows(argc, argv, cuda_device_name, rows);
}
