#pragma once

// CUDA's execution model on the CPU: one block at a time, and a fiber for each thread that waits.

#include <vector_types.h>

#include <cstddef>
#include <cstdint>

inline uint3 threadIdx, blockIdx;
inline dim3 blockDim, gridDim;

namespace nvgpu::emulator {

// What cudaLaunchKernel takes here in place of a device function: a kernel bound to its arguments.
class Kernel {
 public:
  template <class Body>
  explicit Kernel(const Body& body)
      : body_(&body),
        size_(sizeof body),
        run_([](const void* erased) { (*static_cast<const Body*>(erased))(); }) {}
  void operator()() const { run_(body_); }

  // A graph outlives the launch call, so it copies the arguments' bytes as the driver does.
  const void* body() const { return body_; }
  size_t size() const { return size_; }
  Kernel with_body(const void* copy) const {
    Kernel kernel = *this;
    kernel.body_ = copy;
    return kernel;
  }

 private:
  const void* body_;
  size_t size_;
  void (*run_)(const void*);
};

// Throws if threads diverge at a shuffle in a way that would hang or corrupt a GPU.
void run_grid(const Kernel& kernel, dim3 grid, dim3 block, size_t shared_bytes);

// The rest is for the running kernel.

inline unsigned lane() {
  return (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % 32;
}

void* dynamic_shared_memory();
void wait_for_block();

// Lets the rest of the warp run, so that compare-and-swap loops meet real contention.
void yield_to_warp();

// What the lanes of a warp offered at their meeting. A lane that has exited is not present.
struct WarpOffers {
  uint64_t values[32];
  uint32_t present;
};
const WarpOffers& meet_warp(uint32_t mask, uint64_t offer);

}  // namespace nvgpu::emulator
