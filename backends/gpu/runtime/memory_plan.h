#pragma once

// Places tensors whose lifetimes are all known in one block of memory.

#include <cstddef>
#include <cstdint>
#include <vector>

namespace nvgpu {

// The tensors are numbered in the order in which they are made.
struct Lifetime {
  size_t bytes;
  // The first tensor that was made after this one had been freed.
  size_t end = SIZE_MAX;
};

struct MemoryPlan {
  std::vector<size_t> offsets;
  size_t bytes = 0;
};

MemoryPlan plan_memory(const std::vector<Lifetime>& tensors);

}  // namespace nvgpu
