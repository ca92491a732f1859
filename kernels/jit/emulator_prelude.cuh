#pragma once

// Comes before a generated kernel on the emulator, on a machine that need not have CUDA's headers.

#define __host__
#define __device__
#define __global__
#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))
#define __align__(bytes) __attribute__((aligned(bytes)))

struct alignas(8) uint2 {
  unsigned x, y;
};
struct uint3 {
  unsigned x, y, z;
};
struct alignas(16) uint4 {
  unsigned x, y, z, w;
};
using dim3 = uint3;

#include <limits>
#include <type_traits>
#include <utility>

#include "backends/emulator/cuda_language.h"
#include "backends/emulator/loaded_kernel.h"

namespace nvgpu::emulator {

inline const Services* services;

// This library has its own threadIdx, which other threads change whenever this one waits.
inline void resume() { threadIdx = *services->thread; }

void* dynamic_shared_memory() { return services->dynamic_shared_memory(); }
void wait_for_block() { services->wait_for_block(), resume(); }
void yield_to_warp() { services->yield_to_warp(), resume(); }
const WarpOffers& meet_warp(uint32_t mask, uint64_t offer) {
  const WarpOffers& offers = services->meet_warp(mask, offer);
  resume();
  return offers;
}

template <class... Parameters>
auto thread_body(void (*kernel)(Parameters...), Parameters... arguments) {
  return [=] {
    resume();
    blockIdx = *services->block, blockDim = *services->block_size, gridDim = *services->grid_size;
    kernel(arguments...);
  };
}

template <class... Parameters, size_t... I>
auto bind(void (*kernel)(Parameters...), void** arguments, std::index_sequence<I...>) {
  return thread_body(kernel, *static_cast<Parameters*>(arguments[I])...);
}

template <class... Parameters>
auto bind(void (*kernel)(Parameters...), void** arguments) {
  return bind(kernel, arguments, std::index_sequence_for<Parameters...>{});
}

}  // namespace nvgpu::emulator

#define NVGPU_EXPORT_KERNEL(...)                                                              \
  extern "C" __attribute__((visibility("default"))) void nvgpu_kernel(                        \
      const nvgpu::emulator::Services* services, void** arguments,                            \
      nvgpu::emulator::Launcher launcher, void* launch) {                                     \
    nvgpu::emulator::services = services;                                                     \
    launcher(nvgpu::emulator::Kernel(nvgpu::emulator::bind(__VA_ARGS__, arguments)), launch); \
  }
