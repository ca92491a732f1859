#include "kernels/primitives/base/cards.h"
#include "kernels/primitives/base/recording.h"
#include "kernels/primitives/launch.cuh"

#ifndef NVGPU_EMULATOR
#include <cuda.h>
#endif

namespace nvgpu {
namespace {

void prepare(const void* kernel, const LaunchShape& shape) {
  if (shape.blocks > INT32_MAX) {
    fail(ErrorKind::kUnsupported, "the tensor needs ", shape.blocks, " blocks; CUDA allows ",
         INT32_MAX);
  }
  if (shape.shared_bytes > kMaxSharedBytes) {
    if (imitated_card() && shape.shared_bytes > imitated_card()->shared_bytes) {
      throw_cuda_error(cudaErrorInvalidValue, "reserve shared memory");
    }
    check_cuda(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                    static_cast<int>(shape.shared_bytes)),
               "reserve shared memory");
  }
}

void launch_by_runtime(Context& ctx, const void* kernel, const LaunchShape& shape,
                       void** arguments) {
  check_cuda(cudaLaunchKernel(kernel, grid_of(shape), block_of(shape), arguments,
                              shape.shared_bytes, ctx.stream),
             "launch a kernel");
}

#ifdef NVGPU_EMULATOR
const void* driver_function(Context&, const void*) { return nullptr; }
bool try_driver_launch(Context&, const void*, const LaunchShape&, void**) { return false; }
bool try_early_launch(Context&, const void*, const LaunchShape&, void**) { return false; }
#else
// Null if the runtime does not know it.
const void* driver_function(Context& ctx, const void* kernel) {
  struct Known {
    const void* kernel;
    int device;
    cudaFunction_t function;
  };
  constexpr size_t kSlots = 251;  // a prime, since kernels' addresses are aligned
  thread_local Known cache[kSlots];
  Known& known = cache[reinterpret_cast<uintptr_t>(kernel) % kSlots];
  if (known.kernel != kernel || known.device != ctx.device) {
    cudaFunction_t function;
    if (cudaGetFuncBySymbol(&function, kernel) != cudaSuccess) return nullptr;
    known = {kernel, ctx.device, function};
  }
  return known.function;
}

// Saves the runtime's own lookups, which are a twentieth of a launch's host time.
bool try_driver_launch(Context& ctx, const void* function, const LaunchShape& shape,
                       void** arguments) {
  static const auto launch_function = [] {
    constexpr unsigned kOldestDriver = 12000;
    void* found = nullptr;
    cudaGetDriverEntryPointByVersion("cuLaunchKernel", &found, kOldestDriver, cudaEnableDefault);
    return reinterpret_cast<decltype(&cuLaunchKernel)>(found);
  }();
  return launch_function && function &&
         launch_function(static_cast<CUfunction>(const_cast<void*>(function)),
                         static_cast<unsigned>(shape.blocks), shape.blocks_y, shape.blocks_z,
                         shape.threads, shape.threads_y, shape.threads_z,
                         static_cast<unsigned>(shape.shared_bytes), ctx.stream, arguments,
                         nullptr) == CUDA_SUCCESS;
}

bool try_early_launch(Context& ctx, const void* kernel, const LaunchShape& shape,
                      void** arguments) {
  if (!shape.starts_early) return false;
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{grid_of(shape), block_of(shape), shape.shared_bytes,
                                  ctx.stream,     &early,          1};
  check_cuda(cudaLaunchKernelExC(&config, kernel, arguments), "launch a kernel");
  return true;
}
#endif

}  // namespace

#ifdef NVGPU_EMULATOR
const bool kEmulated = true;
#else
const bool kEmulated = false;
#endif

void launch_untyped(Context& ctx, const void* kernel, const LaunchShape& shape, void** arguments) {
  prepare(kernel, shape);
  if (!try_driver_launch(ctx, driver_function(ctx, kernel), shape, arguments)) {
    launch_by_runtime(ctx, kernel, shape, arguments);
  }
  ++launch_count;
  Recording::add_kernel(ctx, kernel, shape, arguments);
}

void launch_loaded(Context& ctx, const void* kernel, const LaunchShape& shape, void** arguments) {
  prepare(kernel, shape);
  if (!try_early_launch(ctx, kernel, shape, arguments) &&
      !try_driver_launch(ctx, kernel, shape, arguments)) {
    launch_by_runtime(ctx, kernel, shape, arguments);
  }
  ++launch_count;
  Recording::add_kernel(ctx, kernel, shape, arguments);
}

}  // namespace nvgpu
