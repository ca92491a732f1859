// The CUDA runtime calls that the plugin makes. Work runs at once, so streams and events have
// nothing to wait for.

#include <cuda_runtime_api.h>
#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <vector>

#include "backends/emulator/execution.h"
#include "backends/emulator/failures.h"
#include "backends/emulator/graphs.h"

struct CUstream_st {};
struct CUevent_st {
  std::chrono::steady_clock::time_point recorded;
};

namespace {

using namespace nvgpu::emulator;

// So few that small test tensors already reach the paths that split work across the device.
constexpr int kMultiprocessors = 4;
constexpr size_t kMemoryBytes = size_t{16} << 30;
// The least of the GPUs from sm_80 on. Kernels that also serve sm_75 must keep to 64 KiB.
constexpr size_t kSharedBytes = 99 * 1024;
constexpr size_t kAlignment = 256;
constexpr unsigned kMaxBlockSize = 1024;

std::atomic<size_t> bytes_in_use{0};
thread_local int current_device = 0;

// By address. Never destroyed, since Paddle frees its memory at exit.
struct Block {
  size_t size;
  int device;
};
auto& blocks = *new std::map<uintptr_t, Block, std::greater<>>;
std::mutex blocks_mutex;

int device_count() {
  const char* count = std::getenv("NVGPU_EMULATED_DEVICES");
  return count ? std::clamp(std::atoi(count), 1, 16) : 1;
}

cudaError_t allocate(void** pointer, size_t size) {
  return posix_memalign(pointer, kAlignment, size) == 0 ? cudaSuccess : cudaErrorMemoryAllocation;
}

}  // namespace

const char* cudaGetErrorString(cudaError_t status) {
  switch (status) {
    case cudaErrorMemoryAllocation: return "out of memory";
    case cudaErrorInitializationError: return "initialization error";
    case cudaErrorIllegalAddress: return "an illegal memory access was encountered";
    case cudaErrorInvalidDevice: return "invalid device ordinal";
    case cudaErrorInvalidConfiguration: return "invalid configuration argument";
    case cudaErrorStreamCaptureUnsupported:
      return "operation not permitted when stream is capturing";
    case cudaErrorStreamCaptureInvalidated:
      return "operation failed due to a previous error during capture";
    default: return "invalid argument";
  }
}
cudaError_t cudaGetLastError() { return cudaSuccess; }

cudaError_t cudaRuntimeGetVersion(int* version) { return *version = CUDART_VERSION, cudaSuccess; }
cudaError_t cudaDriverGetVersion(int* version) { return cudaRuntimeGetVersion(version); }
cudaError_t cudaGetDeviceCount(int* count) { return *count = device_count(), cudaSuccess; }
cudaError_t cudaGetDevice(int* device) {
  if (const cudaError_t failure = planned_failure()) return failure;
  return *device = current_device, cudaSuccess;
}
cudaError_t cudaSetDevice(int device) {
  if (const cudaError_t failure = planned_failure()) return failure;
  if (device < 0 || device >= device_count()) return cudaErrorInvalidDevice;
  current_device = device;
  return cudaSuccess;
}
cudaError_t cudaDeviceSynchronize() { return planned_failure(); }

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  if (device < 0 || device >= device_count()) return cudaErrorInvalidDevice;
  *properties = {};
  std::strcpy(properties->name, "paddle-nvgpu emulator");
  properties->major = 9;
  properties->totalGlobalMem = kMemoryBytes;
  properties->multiProcessorCount = kMultiprocessors;
  properties->maxThreadsPerMultiProcessor = 2 * kMaxBlockSize;
  properties->maxThreadsPerBlock = kMaxBlockSize;
  properties->maxGridSize[0] = INT32_MAX;
  properties->maxGridSize[1] = properties->maxGridSize[2] = UINT16_MAX;
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** pointer, size_t size) {
  if (const cudaError_t failure = planned_failure()) return failure;
  if (size > kMemoryBytes || bytes_in_use + size > kMemoryBytes) return cudaErrorMemoryAllocation;
  const cudaError_t status = allocate(pointer, size);
  if (status != cudaSuccess) return status;
  bytes_in_use += malloc_usable_size(*pointer);
  const std::lock_guard lock(blocks_mutex);
  blocks[reinterpret_cast<uintptr_t>(*pointer)] = {size, current_device};
  return cudaSuccess;
}
cudaError_t cudaFree(void* pointer) {
  bytes_in_use -= malloc_usable_size(pointer);
  const std::lock_guard lock(blocks_mutex);
  blocks.erase(reinterpret_cast<uintptr_t>(pointer));
  return cudaFreeHost(pointer);
}
cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  const std::lock_guard lock(blocks_mutex);
  const auto address = reinterpret_cast<uintptr_t>(pointer);
  const auto below = blocks.lower_bound(address);
  *attributes = {};
  if (below == blocks.end() || address - below->first >= below->second.size) return cudaSuccess;
  attributes->type = cudaMemoryTypeDevice;
  attributes->device = below->second.device;
  return cudaSuccess;
}
cudaError_t cudaHostAlloc(void** pointer, size_t size, unsigned) {
  if (const cudaError_t failure = planned_failure()) return failure;
  return allocate(pointer, size);
}
cudaError_t cudaFreeHost(void* pointer) { return std::free(pointer), cudaSuccess; }
cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  if (const cudaError_t failure = planned_failure()) return failure;
  *total = kMemoryBytes;
  *free = kMemoryBytes - std::min<size_t>(bytes_in_use, kMemoryBytes);
  return cudaSuccess;
}
cudaError_t cudaMemcpyAsync(void* target, const void* source, size_t size, cudaMemcpyKind,
                            cudaStream_t stream) {
  if (const cudaError_t failure = planned_failure()) return failure;
  return size ? submit(stream, [=] { std::memmove(target, source, size); }) : cudaSuccess;
}
cudaError_t cudaMemsetAsync(void* target, int value, size_t size, cudaStream_t stream) {
  if (const cudaError_t failure = planned_failure()) return failure;
  return size ? submit(stream, [=] { std::memset(target, value, size); }) : cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) {
  if (const cudaError_t failure = planned_failure()) return failure;
  return *stream = new CUstream_st, cudaSuccess;
}
cudaError_t cudaStreamDestroy(cudaStream_t stream) { return delete stream, cudaSuccess; }
cudaError_t cudaStreamQuery(cudaStream_t stream) {
  if (const cudaError_t failure = planned_failure()) return failure;
  return wait_for(stream);
}
cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  if (const cudaError_t failure = planned_failure()) return failure;
  return wait_for(stream);
}
cudaError_t cudaStreamWaitEvent(cudaStream_t, cudaEvent_t, unsigned) { return planned_failure(); }
cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* data) {
  if (const cudaError_t failure = planned_failure()) return failure;
  return submit(stream, [=] { function(data); });
}

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  if (const cudaError_t failure = planned_failure()) return failure;
  return *event = new CUevent_st, cudaSuccess;
}
cudaError_t cudaEventDestroy(cudaEvent_t event) { return delete event, cudaSuccess; }
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t) {
  if (const cudaError_t failure = planned_failure()) return failure;
  return event->recorded = std::chrono::steady_clock::now(), cudaSuccess;
}
cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  const decltype(start->recorded) never{};
  if (start->recorded == never || end->recorded == never) return cudaErrorInvalidResourceHandle;
  *milliseconds = std::chrono::duration<float, std::milli>(end->recorded - start->recorded).count();
  return cudaSuccess;
}
cudaError_t cudaEventQuery(cudaEvent_t) { return planned_failure(); }
cudaError_t cudaEventSynchronize(cudaEvent_t) { return planned_failure(); }

cudaError_t cudaFuncSetAttribute(const void*, cudaFuncAttribute, int bytes) {
  return static_cast<size_t>(bytes) <= kSharedBytes ? cudaSuccess : cudaErrorInvalidValue;
}
cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void**, size_t shared_bytes,
                             cudaStream_t stream) {
  if (const cudaError_t failure = planned_failure()) return failure;
  if (grid.x == 0 || block.x == 0 || block.x > kMaxBlockSize) return cudaErrorInvalidConfiguration;
  const Kernel bound = *static_cast<const Kernel*>(kernel);
  if (!is_captured(stream)) return run_grid(bound, grid.x, block.x, shared_bytes), cudaSuccess;
  std::vector<std::max_align_t> arguments(bound.size() / sizeof(std::max_align_t) + 1);
  std::memcpy(arguments.data(), bound.body(), bound.size());
  return submit(
      stream, [=] { run_grid(bound.with_body(arguments.data()), grid.x, block.x, shared_bytes); });
}
