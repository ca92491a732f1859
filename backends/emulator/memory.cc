// Device memory is the host's, so copies and fills are libc's.

#include <cuda_runtime_api.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "backends/emulator/cards.h"
#include "backends/emulator/devices.h"
#include "backends/emulator/failures.h"
#include "backends/emulator/graphs.h"
#include "backends/emulator/guard.h"
#include "backends/emulator/streams.h"

namespace {

using namespace nvgpu::emulator;

constexpr size_t kAlignment = 256;

std::atomic<size_t> bytes_in_use{0};

struct Block {
  size_t size;
  int device;
  bool is_guarded;
  std::vector<std::shared_ptr<FILE>> copies = {};  // for other processes
};
// By falling address. Never destroyed, since Paddle frees its memory at exit.
auto& blocks = *new std::map<uintptr_t, Block, std::greater<>>;
std::mutex blocks_mutex;

// Of the exact size, so that AddressSanitizer sees an overrun. Null if there is no memory.
void* allocate_plain(size_t size) {
  void* memory = nullptr;
  return posix_memalign(&memory, kAlignment, size) == 0 ? memory : nullptr;
}

}  // namespace

cudaError_t cudaMalloc(void** pointer, size_t size) {
  if (const cudaError_t failure = planned_failure()) return failure;
  const size_t total = card().memory_bytes;
  if (size > total || bytes_in_use + size > total) return cudaErrorMemoryAllocation;
  const Block block{size, use_current_device(), is_guarding() && size > 0};
  *pointer = block.is_guarded ? allocate_guarded(size) : allocate_plain(size);
  if (!*pointer) return cudaErrorMemoryAllocation;
  bytes_in_use += size;
  const std::lock_guard lock(blocks_mutex);
  blocks[reinterpret_cast<uintptr_t>(*pointer)] = block;
  return cudaSuccess;
}
cudaError_t cudaFree(void* pointer) {
  const std::lock_guard lock(blocks_mutex);
  const auto found = blocks.extract(reinterpret_cast<uintptr_t>(pointer));
  if (!found) return pointer ? cudaErrorInvalidValue : cudaSuccess;
  const Block& block = found.mapped();
  bytes_in_use -= block.size;
  block.is_guarded ? free_guarded(pointer, block.size) : std::free(pointer);
  return cudaSuccess;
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
// Another process gets a copy of the block, from the address on, and does not share it.
cudaError_t cudaIpcGetMemHandle(cudaIpcMemHandle_t* handle, void* pointer) {
  const std::lock_guard lock(blocks_mutex);
  const auto address = reinterpret_cast<uintptr_t>(pointer);
  const auto below = blocks.lower_bound(address);
  if (below == blocks.end() || address - below->first >= below->second.size)
    return cudaErrorInvalidValue;
  const std::shared_ptr<FILE> copy(std::tmpfile(), std::fclose);
  const DeviceAccess access;
  std::fwrite(pointer, 1, below->first + below->second.size - address, copy.get());
  std::fflush(copy.get());
  below->second.copies.push_back(copy);
  *handle = {};
  std::snprintf(handle->reserved, sizeof handle->reserved, "/proc/%d/fd/%d", getpid(),
                fileno(copy.get()));
  return cudaSuccess;
}
cudaError_t cudaIpcOpenMemHandle(void** pointer, cudaIpcMemHandle_t handle, unsigned) {
  std::ifstream copy(std::string(handle.reserved, sizeof handle.reserved).c_str(), std::ios::ate);
  if (!copy) return cudaErrorInvalidResourceHandle;
  const size_t size = copy.tellg();
  if (const cudaError_t failure = cudaMalloc(pointer, size)) return failure;
  const DeviceAccess access;
  copy.seekg(0).read(static_cast<char*>(*pointer), size);
  return cudaSuccess;
}
cudaError_t cudaIpcCloseMemHandle(void* pointer) { return cudaFree(pointer); }
cudaError_t cudaHostAlloc(void** pointer, size_t size, unsigned) {
  if (const cudaError_t failure = planned_failure()) return failure;
  use_current_device();
  *pointer = allocate_plain(size);
  return *pointer ? cudaSuccess : cudaErrorMemoryAllocation;
}
cudaError_t cudaFreeHost(void* pointer) { return std::free(pointer), cudaSuccess; }
cudaError_t cudaHostRegister(void*, size_t, unsigned) { return cudaSuccess; }
cudaError_t cudaHostUnregister(void*) { return cudaSuccess; }
cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  if (const cudaError_t failure = planned_failure()) return failure;
  use_current_device();
  *total = card().memory_bytes;
  *free = *total - std::min<size_t>(bytes_in_use, *total);
  return cudaSuccess;
}
cudaError_t cudaMemcpyAsync(void* target, const void* source, size_t size, cudaMemcpyKind,
                            cudaStream_t stream) {
  if (const cudaError_t failure = failure_on(stream)) return failure;
  if (size == 0) return cudaSuccess;
  return submit(stream, [=] {
    const DeviceAccess access;
    std::memmove(target, source, size);
  });
}
cudaError_t cudaMemsetAsync(void* target, int value, size_t size, cudaStream_t stream) {
  if (const cudaError_t failure = failure_on(stream)) return failure;
  if (size == 0) return cudaSuccess;
  return submit(stream, [=] {
    const DeviceAccess access;
    std::memset(target, value, size);
  });
}
