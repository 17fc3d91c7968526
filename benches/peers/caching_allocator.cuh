// Scratch memory that Thrust can reuse from one run to the next.
#pragma once

#include <list>

#include "cuda_support.cuh"

namespace peers {

// Without this, every run would also time a cudaMalloc and a cudaFree.
class CachingAllocator {
  public:
    using value_type = char;

    char* allocate(std::size_t bytes) {
        for (Block& block : blocks_) {
            if (!block.in_use && block.memory.size() >= bytes) {
                block.in_use = true;
                return block.memory.begin();
            }
        }
        blocks_.push_back({DeviceArray<char>(bytes), true});
        return blocks_.back().memory.begin();
    }

    void deallocate(char* memory, std::size_t) {
        for (Block& block : blocks_) {
            if (block.memory.begin() == memory) {
                block.in_use = false;
            }
        }
    }

  private:
    struct Block {
        DeviceArray<char> memory;
        bool in_use;
    };

    std::list<Block> blocks_;
};

} // namespace peers
