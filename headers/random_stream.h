#pragma once

#include <cstdint>

namespace nvgpu {

// Names the random numbers of one run of one op: the same stream always gives the same numbers,
// and streams that differ in seed or offset are independent. See kernels/primitives/random.cuh.
struct RandomStream {
  uint64_t seed = 0;
  uint64_t offset = 0;
  // If set, two more terms in device memory, which a kernel adds to the seed and the offset. They
  // let a CUDA graph, whose arguments are fixed, draw new numbers on each replay.
  const uint64_t* base = nullptr;
};

}  // namespace nvgpu
