#pragma once

#include "kernels/device/group.cuh"

namespace nvgpu {

template <class A>
NVGPU_EMULATED_OUT_OF_LINE A shuffle_up(const A& value, int distance) {
  return shuffle_words(value,
                       [=](uint32_t word) { return __shfl_up_sync(kWholeWarp, word, distance); });
}

template <class A>
__device__ A from_last_lane(const A& value) {
  return shuffle_words(value,
                       [](uint32_t word) { return __shfl_sync(kWholeWarp, word, kWarpSize - 1); });
}

// Combines each lane's value with those of up to `reach` lanes before it.
template <class A, class Combine>
__device__ A warp_scan(A value, uint32_t reach, const Combine& combine) {
  reach = min(reach, threadIdx.x % kWarpSize);
#pragma unroll
  for (uint32_t distance = 1; distance < kWarpSize; distance *= 2) {
    const A before = shuffle_up(value, distance);
    if (distance <= reach) value = combine(before, value);
  }
  return value;
}

}  // namespace nvgpu
