#pragma once

// The device's side of a library of kernels that the emulator loads: a generated kernel, or a
// user's extension.

#include "backends/emulator/cuda_language.h"
#include "backends/emulator/intrinsics.h"
#include "backends/emulator/loaded_kernel.h"

namespace nvgpu::emulator {

inline const Services* services;

// This library has its own threadIdx, which other threads change whenever this one waits.
inline void resume() { threadIdx = *services->thread; }

inline void* dynamic_shared_memory() { return services->dynamic_shared_memory(); }
inline void wait_for_block() { services->wait_for_block(), resume(); }
inline void yield_to_warp() { services->yield_to_warp(), resume(); }
inline const WarpOffers& meet_warp(uint32_t mask, uint64_t offer) {
  const WarpOffers& offers = services->meet_warp(mask, offer);
  resume();
  return offers;
}

template <class Function, class... Arguments>
auto thread_body(Function kernel, Arguments... arguments) {
  return [=] {
    resume();
    blockIdx = *services->block, blockDim = *services->block_size, gridDim = *services->grid_size;
    kernel(arguments...);
  };
}

// Stands for an `extern __shared__` array, whose address must be known before any kernel runs.
alignas(128) inline unsigned char extern_shared[kMostSharedBytes];

}  // namespace nvgpu::emulator
