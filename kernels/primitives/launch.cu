#include "kernels/primitives/launch.cuh"

#ifndef NVGPU_EMULATOR
#include <cuda.h>
#endif

namespace nvgpu {

#ifdef NVGPU_EMULATOR
const bool kEmulated = true;

static bool try_driver_launch(Context&, const void*, const LaunchShape&, void**) { return false; }
#else
const bool kEmulated = false;

// Saves the runtime's own lookups, which are a twentieth of a launch's host time.
static bool try_driver_launch(Context& ctx, const void* kernel, const LaunchShape& shape,
                              void** arguments) {
  static const auto launch_function = [] {
    void* found = nullptr;
    cudaGetDriverEntryPointByVersion("cuLaunchKernel", &found, CUDA_VERSION, cudaEnableDefault);
    return reinterpret_cast<decltype(&cuLaunchKernel)>(found);
  }();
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
    if (!launch_function || cudaGetFuncBySymbol(&function, kernel) != cudaSuccess) return false;
    known = {kernel, ctx.device, function};
  }
  return launch_function(known.function, static_cast<unsigned>(shape.blocks), 1, 1, shape.threads,
                         1, 1, static_cast<unsigned>(shape.shared_bytes), ctx.stream, arguments,
                         nullptr) == CUDA_SUCCESS;
}
#endif

void launch_untyped(Context& ctx, const void* kernel, const LaunchShape& shape, void** arguments) {
  if (shape.blocks > INT32_MAX) {
    fail(ErrorKind::kUnsupported, "the tensor needs ", shape.blocks, " blocks; CUDA allows ",
         INT32_MAX);
  }
  if (shape.shared_bytes > kMaxSharedBytes) {
    check_cuda(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                    static_cast<int>(shape.shared_bytes)),
               "reserve shared memory");
  }
  if (try_driver_launch(ctx, kernel, shape, arguments)) return;
  check_cuda(cudaLaunchKernel(kernel, dim3(static_cast<unsigned>(shape.blocks)),
                              dim3(shape.threads), arguments, shape.shared_bytes, ctx.stream),
             "launch a kernel");
}

}  // namespace nvgpu
