// Checks a launch as CUDA would, and then runs its grid or adds it to a graph.

#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "backends/emulator/cards.h"
#include "backends/emulator/devices.h"
#include "backends/emulator/execution.h"
#include "backends/emulator/graphs.h"
#include "backends/emulator/loaded_kernel.h"
#include "backends/emulator/streams.h"

using namespace nvgpu::emulator;

cudaError_t cudaFuncSetAttribute(const void*, cudaFuncAttribute, int bytes) {
  return static_cast<size_t>(bytes) <= card().shared_bytes ? cudaSuccess : cudaErrorInvalidValue;
}

namespace {

constexpr unsigned kMostBlocksAlongYOrZ = 65535, kMostThreadsAlongZ = 64;

bool is_valid(dim3 grid, dim3 block) {
  const uint64_t threads = uint64_t{block.x} * block.y * block.z;
  return grid.x && grid.y && grid.z && std::max(grid.y, grid.z) <= kMostBlocksAlongYOrZ &&
         threads && threads <= kMaxBlockSize && block.z <= kMostThreadsAlongZ;
}

std::function<void()> deferred(const Kernel bound, dim3 grid, dim3 block, size_t shared_bytes) {
  std::vector<std::max_align_t> arguments(bound.size() / sizeof(std::max_align_t) + 1);
  std::memcpy(arguments.data(), bound.body(), bound.size());
  return [=] { run_grid(bound.with_body(arguments.data()), grid, block, shared_bytes); };
}

// A precompiled kernel comes bound to its arguments, and a loaded one comes with them.
template <class Use>
void with_bound(const void* kernel, void** arguments, Use use) {
  if (!arguments) return use(*static_cast<const Kernel*>(kernel));
  static const Services services{
      &threadIdx,     &blockIdx,     &blockDim, &gridDim, dynamic_shared_memory,
      wait_for_block, yield_to_warp, meet_warp};
  const Launcher launcher = [](const Kernel& bound, void* erased) {
    (*static_cast<Use*>(erased))(bound);
  };
  reinterpret_cast<KernelEntry*>(const_cast<void*>(kernel))(&services, arguments, launcher, &use);
}

}  // namespace

cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                             size_t shared_bytes, cudaStream_t stream) {
  if (const cudaError_t failure = failure_on(stream)) return failure;
  if (device_of(stream) != use_current_device()) return cudaErrorInvalidResourceHandle;
  if (!is_valid(grid, block)) return cudaErrorInvalidConfiguration;
  with_bound(kernel, arguments, [&](const Kernel& bound) {
    if (!is_captured(stream)) return run_grid(bound, grid, block, shared_bytes);
    submit(stream, deferred(bound, grid, block, shared_bytes));
  });
  return cudaSuccess;
}

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                   const cudaGraphNode_t* earlier, size_t count,
                                   const cudaKernelNodeParams* launch) {
  with_bound(launch->func, launch->kernelParams, [&](const Kernel& bound) {
    *node = add_node(graph, earlier, count,
                     deferred(bound, launch->gridDim, launch->blockDim, launch->sharedMemBytes));
  });
  return cudaSuccess;
}
