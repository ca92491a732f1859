#pragma once

#include <cstdint>

namespace nvgpu {

// Names the random numbers of one run of one op: the same stream always gives the same numbers,
// and streams that differ in either field are independent. See kernels/primitives/random.cuh.
struct RandomStream {
  uint64_t seed = 0;
  uint64_t offset = 0;
};

}  // namespace nvgpu
