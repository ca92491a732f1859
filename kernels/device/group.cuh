#pragma once

// Work shared by a group: `width` consecutive threads, a power of two up to the whole block.

#include "kernels/device/numbers/pack.cuh"
#include "kernels/device/out_of_line.h"

namespace nvgpu {

constexpr unsigned kWholeWarp = 0xffffffff;

// Sends a value of any type through a shuffle that takes 32-bit words.
template <class T, class Shuffle>
__device__ T shuffle_words(const T& value, Shuffle shuffle) {
  uint32_t words[(sizeof(T) + 3) / 4] = {};
  memcpy(words, &value, sizeof value);
#pragma unroll
  for (uint32_t& word : words) word = shuffle(word);
  T result;
  memcpy(static_cast<void*>(&result), words, sizeof result);
  return result;
}

template <class T>
NVGPU_EMULATED_OUT_OF_LINE T shuffle_xor(const T& value, int lane_mask) {
  return shuffle_words(value,
                       [=](uint32_t word) { return __shfl_xor_sync(kWholeWarp, word, lane_mask); });
}

template <class T, class Combine>
__device__ T warp_reduce(T value, int width, const Combine& combine) {
#pragma unroll
  for (int distance = 1; distance < kWarpSize; distance *= 2) {
    if (distance >= width) break;
    value = combine(value, shuffle_xor(value, distance));
  }
  return value;
}

// Gives every thread its group's combined value. `combine` must be commutative, and all threads
// of the block must call this together.
template <class T, class Combine>
__device__ T group_reduce(T value, int width, const Combine& combine) {
  value = warp_reduce(value, min(width, kWarpSize), combine);
  if (width <= kWarpSize) return value;

  __shared__ T warp_values[kMaxBlockSize / kWarpSize];
  const unsigned warp = threadIdx.x / kWarpSize, warps = width / kWarpSize;
  __syncthreads();  // the previous call's readers
  if (threadIdx.x % kWarpSize == 0) warp_values[warp] = value;
  __syncthreads();
  return warp_reduce(warp_values[(warp & ~(warps - 1)) + (threadIdx.x & (warps - 1))], warps,
                     combine);
}

// A thread's place when a grid is dealt out to groups.
struct GroupPlace {
  int64_t group;
  int lane;
};

__device__ inline GroupPlace group_place(int width, uint32_t block = blockIdx.x) {
  const int shift = 31 - __clz(width);
  return {int64_t{block} * (blockDim.x >> shift) + (threadIdx.x >> shift),
          static_cast<int>(threadIdx.x & (width - 1))};
}

}  // namespace nvgpu
