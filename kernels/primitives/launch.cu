#include "kernels/primitives/launch.cuh"

namespace nvgpu {

#ifdef NVGPU_EMULATOR
const bool kEmulated = true;
#else
const bool kEmulated = false;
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
  check_cuda(cudaLaunchKernel(kernel, dim3(static_cast<unsigned>(shape.blocks)),
                              dim3(shape.threads), arguments, shape.shared_bytes, ctx.stream),
             "launch a kernel");
}

}  // namespace nvgpu
