#pragma once

// Comes before a generated kernel on the emulator, on a machine that need not have CUDA's headers.

#define __host__
#define __device__
#define __global__
#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))
#define __align__(bytes) __attribute__((aligned(bytes)))

#define NVGPU_VECTORS(T)                                       \
  struct alignas(2 * sizeof(T)) T##2 { T x, y; };              \
  struct T##3 { T x, y, z; };                                  \
  struct alignas(16) T##4 { T x, y, z, w; };                   \
  inline T##2 make_##T##2(T x, T y) { return {x, y}; }         \
  inline T##3 make_##T##3(T x, T y, T z) { return {x, y, z}; } \
  inline T##4 make_##T##4(T x, T y, T z, T w) { return {x, y, z, w}; }
using uint = unsigned;
NVGPU_VECTORS(int)
NVGPU_VECTORS(uint)
NVGPU_VECTORS(float)
NVGPU_VECTORS(double)
using dim3 = uint3;

#include <limits>
#include <type_traits>
#include <utility>

#include "backends/emulator/kernel_library.h"

namespace nvgpu::emulator {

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
