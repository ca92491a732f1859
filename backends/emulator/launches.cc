// Checks a launch as CUDA would, and then runs its grid or adds it to a graph.

#include <cuda_runtime_api.h>

#include <cstring>
#include <vector>

#include "backends/emulator/devices.h"
#include "backends/emulator/execution.h"
#include "backends/emulator/graphs.h"
#include "backends/emulator/loaded_kernel.h"
#include "backends/emulator/streams.h"

using namespace nvgpu::emulator;

// The least of the GPUs from sm_80 on. Kernels that also serve sm_75 must keep to 64 KiB.
constexpr size_t kSharedBytes = 99 * 1024;

cudaError_t cudaFuncSetAttribute(const void*, cudaFuncAttribute, int bytes) {
  return static_cast<size_t>(bytes) <= kSharedBytes ? cudaSuccess : cudaErrorInvalidValue;
}

static cudaError_t launch(const Kernel bound, dim3 grid, dim3 block, size_t shared_bytes,
                          cudaStream_t stream) {
  if (const cudaError_t failure = failure_on(stream)) return failure;
  if (device_of(stream) != use_current_device()) return cudaErrorInvalidResourceHandle;
  if (grid.x == 0 || block.x == 0 || block.x > kMaxBlockSize) return cudaErrorInvalidConfiguration;
  if (!is_captured(stream)) return run_grid(bound, grid.x, block.x, shared_bytes), cudaSuccess;
  std::vector<std::max_align_t> arguments(bound.size() / sizeof(std::max_align_t) + 1);
  std::memcpy(arguments.data(), bound.body(), bound.size());
  return submit(
      stream, [=] { run_grid(bound.with_body(arguments.data()), grid.x, block.x, shared_bytes); });
}

// A precompiled kernel comes bound to its arguments, and a loaded one comes with them.
cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                             size_t shared_bytes, cudaStream_t stream) {
  cudaError_t status;
  auto run = [&](const Kernel& bound) {
    status = launch(bound, grid, block, shared_bytes, stream);
  };
  if (!arguments) return run(*static_cast<const Kernel*>(kernel)), status;

  static const Services services{
      &threadIdx,     &blockIdx,     &blockDim, &gridDim, dynamic_shared_memory,
      wait_for_block, yield_to_warp, meet_warp};
  const Launcher launcher = [](const Kernel& bound, void* erased) {
    (*static_cast<decltype(run)*>(erased))(bound);
  };
  reinterpret_cast<KernelEntry*>(const_cast<void*>(kernel))(&services, arguments, launcher, &run);
  return status;
}
