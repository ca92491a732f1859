#pragma once

#include <cuda_runtime_api.h>

namespace nvgpu {

// A kernel whose launch `starts_early` calls this before it touches memory that others use. The
// next such kernel may then start, which hides most of the pause between the two.
__device__ inline void await_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

}  // namespace nvgpu
