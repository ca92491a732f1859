#include "backends/gpu/paddle_internals/hidden_order.h"
#include "backends/gpu/runtime/callbacks.h"
#include "backends/gpu/runtime/index_faults.h"
#include "backends/gpu/runtime/memory_limit.h"
#include "backends/gpu/runtime/ordering.h"
#include "backends/gpu/runtime/staged_copies.h"
#include "backends/gpu/runtime/thread_streams.h"
#include "kernels/primitives/base/recording.h"
#include "paddle/common/flags.h"

COMMON_DECLARE_bool(enable_auto_growth_allocator_add_lock);

namespace nvgpu {
namespace {

// Paddle's allocator aligns to this. It is what cudaMalloc gives and what cuBLAS works best with.
constexpr size_t kAlignment = 256;

// Atomics on narrow types read the whole word around their element, so a block ends with one. Only
// FLAGS_use_system_allocator asks for other sizes.
constexpr size_t kWordBytes = 4;

// Paddle's older allocator, which FLAGS_use_system_allocator and `naive_best_fit` choose, grows by
// this much. Left to itself, it takes 92% of the card for the first tensor.
constexpr size_t kChunkBytes = 64 << 20;

// Under WSL2, cudaMalloc goes on in the host's memory when the card is full. Refusing once makes
// Paddle empty its cache first.
bool is_first_to_overflow(size_t size) {
  thread_local size_t refused = 0;
  size_t free = 0, total = 0;
  check_cuda(cudaMemGetInfo(&free, &total), "report free memory");
  refused = size > free && refused != size ? size : 0;
  return refused != 0;
}

// Given a null pointer, Paddle empties its cache, tries again, and then raises MemoryError.
void allocate(C_Device device, void** pointer, size_t size) {
  const DeviceScope scope(device->id);
  *pointer = nullptr;
  if (is_first_to_overflow(size) || !memory_limit::try_take(device->id, size)) return;
  const size_t padding = (kWordBytes - size % kWordBytes) % kWordBytes;
  const cudaError_t status = cudaMalloc(pointer, size + padding);
  if (status != cudaSuccess) memory_limit::give_back(device->id, size);
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    *pointer = nullptr;
    return;
  }
  check_cuda(status, "allocate device memory");
  if (padding == 0) return;
  check_cuda(cudaMemsetAsync(static_cast<char*>(*pointer) + size, 0, padding, cudaStreamPerThread),
             "set memory");
  check_cuda(cudaStreamSynchronize(cudaStreamPerThread), "set memory");
}

void allocate_pinned(C_Device device, void** pointer, size_t size) {
  const DeviceScope scope(device->id);
  check_cuda(cudaHostAlloc(pointer, size, cudaHostAllocPortable), "allocate pinned memory");
}

// Destructors call these two, so a device that has already failed must not throw again.
void deallocate(C_Device device, void* pointer, size_t size) {
  cudaFree(pointer);
  memory_limit::give_back(device->id, size);
}
void deallocate_pinned(C_Device, void* pointer, size_t) { cudaFreeHost(pointer); }

void queue_copy(cudaStream_t stream, void* target, const void* source, size_t size) {
  hidden_order::settle_at(source, stream);
  hidden_order::settle_at(target, stream);
  queue_any_copy(stream, target, source, size);
}

// Paddle names the shared stream even in a thread that has its own, so the copy is put in order on
// both.
void copy_async(C_Device device, C_Stream stream, void* target, const void* source, size_t size) {
  const cudaStream_t named = cuda_stream(stream);
  const cudaStream_t current = own_context(device->id) ? current_stream(device->id) : named;
  order_streams(device->id, current, named);
  queue_copy(named, target, source, size);
  order_streams(device->id, named, current);
}

// A static graph uploads on a stream of its own, and frees an upload as soon as its last reader is
// queued on another. The next upload gets that memory, so it must wait for the reader.
void copy_from_host_async(C_Device device, C_Stream stream, void* target, const void* source,
                          size_t size) {
  order_after_ops(device->id, cuda_stream(stream));
  copy_async(device, stream, target, source, size);
}

// Paddle has waited for its own stream. This one holds up no other thread's work.
void copy(C_Device device, void* target, const void* source, size_t size) {
  const DeviceScope scope(device->id);
  queue_copy(cudaStreamPerThread, target, source, size);
  check_cuda(cudaStreamSynchronize(cudaStreamPerThread), "copy memory");
}

void copy_to_host(C_Device device, void* target, const void* source, size_t size) {
  copy(device, target, source, size);
  raise_index_fault(device->id);
}

// Paddle's host tensors are pageable, so this copy has ended by the time that it returns.
void copy_to_host_async(C_Device device, C_Stream stream, void* target, const void* source,
                        size_t size) {
  copy_async(device, stream, target, source, size);
  raise_index_fault(device->id);
}

// Paddle has waited only for the source's device. The other's queued kernels may still be using the
// target, even if it was allocated just now.
void copy_between(C_Device to, C_Device from, void* target, const void* source, size_t size) {
  check_cuda(cudaStreamSynchronize(current_stream(to->id)), "finish the stream's work");
  copy(from, target, source, size);
}

// Paddle names a stream of either device, and the copy is put in order on both.
void copy_between_async(C_Device to, C_Device from, C_Stream stream, void* target,
                        const void* source, size_t size) {
  const cudaStream_t named = cuda_stream(stream);
  const int home = device_of_stream(named);
  for (const int device : {from->id, to->id}) order_streams(device, current_stream(device), named);
  queue_copy(named, target, source, size);
  for (const int device : {from->id, to->id}) order_streams(home, named, current_stream(device));
}

// Paddle names no stream here, so this waits for work that may still be using the memory.
void set(C_Device device, void* pointer, unsigned char value, size_t size) {
  const DeviceScope scope(device->id);
  hidden_order::settle_at(pointer, cudaStreamPerThread);
  const auto no_captures = Recording::hold_off_captures();
  check_cuda(cudaDeviceSynchronize(), "finish the device's work");
  check_cuda(cudaMemsetAsync(pointer, value, size, cudaStreamPerThread), "set memory");
  check_cuda(cudaStreamSynchronize(cudaStreamPerThread), "set memory");
}

void get_stats(C_Device device, size_t* total, size_t* free) {
  const memory_limit::Figures figures = memory_limit::figures(device->id);
  *total = figures.total, *free = figures.free;
}

void get_alignment(C_Device, size_t* size) { *size = kAlignment; }
void get_chunk_size(C_Device, size_t* size) { *size = kChunkBytes; }

}  // namespace

void add_memory_callbacks(C_DeviceInterface& interface) {
  // Or Paddle would empty its cache while other threads take memory from it.
  FLAGS_enable_auto_growth_allocator_add_lock = true;
  interface.device_memory_allocate = callback<allocate>;
  interface.device_memory_deallocate = callback<deallocate>;
  interface.host_memory_allocate = callback<allocate_pinned>;
  interface.host_memory_deallocate = callback<deallocate_pinned>;
  interface.device_memory_set = callback<set>;
  interface.memory_copy_h2d = interface.memory_copy_d2d = callback<copy>;
  interface.memory_copy_d2h = callback<copy_to_host>;
  interface.memory_copy_p2p = callback<copy_between>;
  interface.async_memory_copy_h2d = callback<copy_from_host_async>;
  interface.async_memory_copy_d2d = callback<copy_async>;
  interface.async_memory_copy_d2h = callback<copy_to_host_async>;
  interface.async_memory_copy_p2p = callback<copy_between_async>;
  interface.device_memory_stats = callback<get_stats>;
  interface.device_min_chunk_size = callback<get_alignment>;
  interface.device_init_alloc_size = interface.device_realloc_size =
      interface.device_max_chunk_size = callback<get_chunk_size>;
}

}  // namespace nvgpu
