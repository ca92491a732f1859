#include "backends/gpu/runtime/staged_copies.h"

#include <algorithm>

#include "backends/gpu/runtime/devices.h"
#include "backends/gpu/runtime/parallel_copy.h"
#include "backends/gpu/runtime/pinned_pool.h"
#include "kernels/primitives/base/cuda_status.h"

namespace nvgpu {
namespace {

// CUDA's own staging is as quick below this.
constexpr size_t kSmallestStaged = 512 << 10;
// An array passes through pinned memory in slabs, and a slab goes to the device in bursts.
constexpr size_t kSlab = 16 << 20, kBurst = 512 << 10;

void queue(cudaStream_t stream, void* target, const void* source, size_t size) {
  check_cuda(cudaMemcpyAsync(target, source, size, cudaMemcpyDefault, stream), "copy memory");
}

void wait(cudaStream_t stream) { check_cuda(cudaStreamSynchronize(stream), "copy memory"); }

cudaPointerAttributes attributes_of(const void* address) {
  cudaPointerAttributes attributes{};
  if (cudaPointerGetAttributes(&attributes, address) != cudaSuccess) cudaGetLastError();
  return attributes;
}

class Slab {
 public:
  Slab(cudaStream_t stream, size_t size)
      : stream_(stream), memory_(static_cast<char*>(pinned_pool::take(size))) {}
  Slab(const Slab&) = delete;
  ~Slab() {
    if (memory_) pinned_pool::give_back_after(memory_, stream_);
  }
  char* get() const { return memory_; }

 private:
  cudaStream_t stream_;
  char* memory_;
};

void upload(cudaStream_t stream, char* target, const char* source, size_t size) {
  for (size_t start = 0; start < size; start += kSlab) {
    const size_t count = std::min(kSlab, size - start);
    const Slab slab(stream, count);
    if (!slab.get()) return queue(stream, target + start, source + start, size - start);
    size_t sent = 0;
    copy_in_parallel(slab.get(), source + start, count, [&](size_t arrived) {
      if (arrived - sent < kBurst && arrived < count) return;
      queue(stream, target + start + sent, slab.get() + sent, arrived - sent);
      sent = arrived;
    });
  }
}

// One half of the slab fills while the other is emptied.
void download(cudaStream_t stream, char* target, const char* source, size_t size) {
  const size_t half = (std::min(kSlab, size) + 1) / 2;
  const Slab slab(stream, 2 * half);
  if (!slab.get()) return queue(stream, target, source, size);
  const auto half_for = [&](size_t start) { return slab.get() + start / half % 2 * half; };
  queue(stream, slab.get(), source, half);
  for (size_t start = 0; start < size; start += half) {
    wait(stream);
    const size_t next = start + half;
    if (next < size) queue(stream, half_for(next), source + next, std::min(half, size - next));
    copy_in_parallel(target + start, half_for(start), std::min(half, size - start));
  }
}

}  // namespace

void queue_any_copy(cudaStream_t stream, void* target, const void* source, size_t size) {
  // The program takes an array from the pool for ordinary memory, and may use it at once.
  if (pinned_pool::block_size_at(target) || pinned_pool::block_size_at(source)) {
    return queue(stream, target, source, size), wait(stream);
  }
  if (size < kSmallestStaged) return queue(stream, target, source, size);
  const cudaPointerAttributes to = attributes_of(target), from = attributes_of(source);
  const bool uploads = to.type == cudaMemoryTypeDevice && from.type == cudaMemoryTypeUnregistered;
  const bool downloads = from.type == cudaMemoryTypeDevice && to.type == cudaMemoryTypeUnregistered;
  if (!uploads && !downloads) return queue(stream, target, source, size);
  const DeviceScope scope(uploads ? to.device : from.device);
  (uploads ? upload : download)(stream, static_cast<char*>(target),
                                static_cast<const char*>(source), size);
}

}  // namespace nvgpu
