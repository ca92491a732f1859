#pragma once

#include <cuda_runtime_api.h>

#include <type_traits>

namespace nvgpu {

// a * b, rounded by itself. nvcc would otherwise fuse it with the addition that follows.
template <class A>
__device__ A rounded_product(A a, A b) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<A, float>) return __fmul_rn(a, b);
  if constexpr (std::is_same_v<A, double>) return __dmul_rn(a, b);
#endif
  return a * b;
}

}  // namespace nvgpu
