#pragma once

#include "kernels/device/numbers/element.cuh"

namespace nvgpu {

// By Horner's rule. The coefficients run from the highest power down.
template <class A, int N>
__device__ A polynomial(const A (&coefficients)[N], A x) {
  A sum = coefficients[0];
#pragma unroll
  for (int i = 1; i < N; ++i) sum = fma(sum, x, coefficients[i]);
  return sum;
}

}  // namespace nvgpu
