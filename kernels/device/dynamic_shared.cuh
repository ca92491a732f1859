#pragma once

#include <cuda_runtime_api.h>

namespace nvgpu {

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
