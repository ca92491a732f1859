#pragma once

// Comes before each .cu file of an extension for the emulator, and stands for CUDA's runtime.

#include <cuda_runtime.h>

#include <utility>

#undef __shared__
#undef __grid_constant__
#undef __launch_bounds__
#undef __noinline__

#include "backends/emulator/kernel_library.h"
#include "backends/extension/plugin.h"

#define NVGPU_FORWARD(name, parameters, ...)                                              \
  __attribute__((weak)) cudaError_t name parameters {                                     \
    return nvgpu::extension::plugin_function<cudaError_t parameters>(#name)(__VA_ARGS__); \
  }

NVGPU_FORWARD(cudaDeviceSynchronize, ())
NVGPU_FORWARD(cudaFree, (void* memory), memory)
NVGPU_FORWARD(cudaGetDevice, (int* device), device)
NVGPU_FORWARD(cudaGetDeviceProperties, (cudaDeviceProp * out, int device), out, device)
NVGPU_FORWARD(cudaMalloc, (void** memory, size_t size), memory, size)
NVGPU_FORWARD(cudaMemcpyAsync,
              (void* to, const void* from, size_t size, cudaMemcpyKind kind, cudaStream_t stream),
              to, from, size, kind, stream)
NVGPU_FORWARD(cudaMemsetAsync, (void* to, int value, size_t size, cudaStream_t stream), to, value,
              size, stream)
NVGPU_FORWARD(cudaSetDevice, (int device), device)
NVGPU_FORWARD(cudaStreamSynchronize, (cudaStream_t stream), stream)

namespace nvgpu::emulator {

inline thread_local cudaError_t launch_error = cudaSuccess;

// `kernel<<<grid, block>>>(a, b)` is rewritten as `Launch(grid, block)(call_of_kernel, a, b)`.
struct Launch {
  Launch(dim3 grid, dim3 block, size_t shared_bytes = 0, cudaStream_t stream = nullptr)
      : grid(grid), block(block), shared_bytes(shared_bytes), stream(stream) {}

  template <class Call, class... Arguments>
  void operator()(Call call, Arguments... arguments) const {
    auto body = thread_body(call, arguments...);
    KernelEntry* const entry = [](const Services* given, void** erased, Launcher launcher,
                                  void* launch) {
      services = given;
      launcher(Kernel(*static_cast<decltype(body)*>(*erased)), launch);
    };
    void* erased = &body;
    const cudaError_t status = extension::plugin_function<cudaError_t(
        KernelEntry*, dim3, dim3, void**, size_t, cudaStream_t)>("cudaLaunchKernel")(
        entry, grid, block, &erased, shared_bytes, stream);
    if (status != cudaSuccess) launch_error = status;
  }

  dim3 grid, block;
  size_t shared_bytes;
  cudaStream_t stream;
};

}  // namespace nvgpu::emulator

__attribute__((weak)) cudaError_t cudaPeekAtLastError() { return nvgpu::emulator::launch_error; }
__attribute__((weak)) cudaError_t cudaGetLastError() {
  return std::exchange(nvgpu::emulator::launch_error, cudaSuccess);
}
__attribute__((weak)) const char* cudaGetErrorString(cudaError_t status) {
  return nvgpu::extension::plugin_function<const char*(cudaError_t)>("cudaGetErrorString")(status);
}
__attribute__((weak)) cudaError_t cudaMemcpy(void* to, const void* from, size_t size,
                                             cudaMemcpyKind kind) {
  return cudaMemcpyAsync(to, from, size, kind, nullptr);
}
__attribute__((weak)) cudaError_t cudaMemset(void* to, int value, size_t size) {
  return cudaMemsetAsync(to, value, size, nullptr);
}
