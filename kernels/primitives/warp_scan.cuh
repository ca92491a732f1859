#pragma once

#include "kernels/primitives/group.cuh"

namespace nvgpu {

template <class A>
__device__ A shuffle_up(const A& value, int distance) {
  return shuffle_words(value,
                       [=](uint32_t word) { return __shfl_up_sync(kWholeWarp, word, distance); });
}

// Combines each lane's value with those of up to `reach` lanes before it.
template <class Op, class A>
__device__ A warp_scan(A value, uint32_t reach) {
  reach = min(reach, threadIdx.x % kWarpSize);
#pragma unroll
  for (uint32_t distance = 1; distance < kWarpSize; distance *= 2) {
    const A before = shuffle_up(value, distance);
    if (distance <= reach) value = Op{}(before, value);
  }
  return value;
}

}  // namespace nvgpu
