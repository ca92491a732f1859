// Device memory is the host's, so copies and fills are libc's.

#include <cuda_runtime_api.h>
#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>

#include "backends/emulator/devices.h"
#include "backends/emulator/failures.h"
#include "backends/emulator/graphs.h"
#include "backends/emulator/streams.h"

namespace {

using namespace nvgpu::emulator;

constexpr size_t kAlignment = 256;

std::atomic<size_t> bytes_in_use{0};

struct Block {
  size_t size;
  int device;
};
// By falling address. Never destroyed, since Paddle frees its memory at exit.
auto& blocks = *new std::map<uintptr_t, Block, std::greater<>>;
std::mutex blocks_mutex;

cudaError_t allocate(void** pointer, size_t size) {
  return posix_memalign(pointer, kAlignment, size) == 0 ? cudaSuccess : cudaErrorMemoryAllocation;
}

}  // namespace

cudaError_t cudaMalloc(void** pointer, size_t size) {
  if (const cudaError_t failure = planned_failure()) return failure;
  if (size > kMemoryBytes || bytes_in_use + size > kMemoryBytes) return cudaErrorMemoryAllocation;
  const cudaError_t status = allocate(pointer, size);
  if (status != cudaSuccess) return status;
  bytes_in_use += malloc_usable_size(*pointer);
  const std::lock_guard lock(blocks_mutex);
  blocks[reinterpret_cast<uintptr_t>(*pointer)] = {size, use_current_device()};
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
  use_current_device();
  return allocate(pointer, size);
}
cudaError_t cudaFreeHost(void* pointer) { return std::free(pointer), cudaSuccess; }
cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  if (const cudaError_t failure = planned_failure()) return failure;
  use_current_device();
  *total = kMemoryBytes;
  *free = kMemoryBytes - std::min<size_t>(bytes_in_use, kMemoryBytes);
  return cudaSuccess;
}
cudaError_t cudaMemcpyAsync(void* target, const void* source, size_t size, cudaMemcpyKind,
                            cudaStream_t stream) {
  if (const cudaError_t failure = failure_on(stream)) return failure;
  return size ? submit(stream, [=] { std::memmove(target, source, size); }) : cudaSuccess;
}
cudaError_t cudaMemsetAsync(void* target, int value, size_t size, cudaStream_t stream) {
  if (const cudaError_t failure = failure_on(stream)) return failure;
  return size ? submit(stream, [=] { std::memset(target, value, size); }) : cudaSuccess;
}
