#pragma once

#include "headers/context.h"
#include "kernels/primitives/base/cuda_status.h"
#include "kernels/primitives/base/index_width.h"
#include "kernels/primitives/base/sizes.h"

namespace nvgpu {

// What a block may use without asking, on every supported GPU.
constexpr size_t kMaxSharedBytes = 48 * 1024;

struct LaunchShape {
  int64_t blocks;
  int threads = kBlockSize;
  size_t shared_bytes = 0;
};

void launch_untyped(Context& ctx, const void* kernel, const LaunchShape& shape, void** arguments);

template <class T>
struct NotDeduced {
  using type = T;
};

// Every kernel starts here. Grids have one dimension, since y and z stop at 65535.
template <class... Parameters>
void launch(Context& ctx, void (*kernel)(Parameters...), const LaunchShape& shape,
            typename NotDeduced<Parameters>::type... arguments) {
  if (shape.blocks == 0) return;
#ifdef NVGPU_EMULATOR
  const auto thread_body = [=] { kernel(arguments...); };
  const emulator::Kernel bound{thread_body};
  launch_untyped(ctx, &bound, shape, nullptr);
#else
  void* pointers[] = {&arguments...};
  launch_untyped(ctx, reinterpret_cast<const void*>(kernel), shape, pointers);
#endif
}

// The `shared_bytes` of the launch.
template <class T>
__device__ T* dynamic_shared() {
#ifdef NVGPU_EMULATOR
  return static_cast<T*>(emulator::dynamic_shared_memory());
#else
  extern __shared__ __align__(16) unsigned char dynamic_bytes[];
  return reinterpret_cast<T*>(dynamic_bytes);
#endif
}

}  // namespace nvgpu
