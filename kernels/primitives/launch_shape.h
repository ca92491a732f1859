#pragma once

// Launching, for code that has no kernel's type at hand. launch.cuh has the usual form.

#include <vector_types.h>

#include "headers/context.h"
#include "kernels/device/sizes.h"

namespace nvgpu {

// What a block may use without asking, on every supported GPU.
constexpr size_t kMaxSharedBytes = 48 * 1024;

struct LaunchShape {
  int64_t blocks;
  int threads = kBlockSize;
  size_t shared_bytes = 0;
  // The kernel calls await_earlier_kernels, so it may start before they end. From sm_90 on.
  bool starts_early = false;
  // The other two dimensions, which only users' kernels have.
  unsigned blocks_y = 1, blocks_z = 1, threads_y = 1, threads_z = 1;
};

inline dim3 grid_of(const LaunchShape& shape) {
  return {static_cast<unsigned>(shape.blocks), shape.blocks_y, shape.blocks_z};
}
inline dim3 block_of(const LaunchShape& shape) {
  return {static_cast<unsigned>(shape.threads), shape.threads_y, shape.threads_z};
}

// The kernels and library calls that this thread has queued one by one.
inline thread_local int64_t launch_count = 0;

// `sizes` has each argument's bytes, and then a zero.
void launch_untyped(Context& ctx, const void* kernel, const LaunchShape& shape, void** arguments,
                    const size_t* sizes);

// The same for a cudaKernel_t, which was loaded at run time.
void launch_loaded(Context& ctx, const void* kernel, const LaunchShape& shape, void** arguments);

}  // namespace nvgpu
