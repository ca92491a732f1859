#pragma once

#include "kernels/device/numbers/complex_functions.cuh"
#include "kernels/device/numbers/math.cuh"

namespace nvgpu {

// 1 / (1 + exp(-x)).
template <class A>
__device__ A logistic(A x) {
  if constexpr (kIsComplex<A>) {
    // An exponential that overflowed would have no direction left.
    const A e = exp(x.re < 0 ? x : -x);
    return (x.re < 0 ? e : A(1)) / (A(1) + e);
  } else {
    return fast_divide(A(1), 1 + exp(-x));
  }
}

}  // namespace nvgpu
