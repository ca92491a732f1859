#pragma once

#include "kernels/device/numbers/math.cuh"

namespace nvgpu {

template <class T>
struct Logit {
  using A = Compute<T>;
  A low, high;

  __device__ A operator()(A x) const {
    // Comparisons, since fmin and fmax would drop a NaN.
    if (x > high) x = high;
    if (x < low) x = low;
    // Half types round away the approximations' error, and have too few bytes to hide exact ones.
    if constexpr (kIsHalf<T>) return fast_log(fast_divide(x, 1 - x));
    return log(x / (1 - x));
  }
};

struct LogitGrad {
  Scalar eps;

  template <class A>
  __device__ A operator()(A x, A dout) const {
    const A low = scalar_as<A>(eps);
    if (x < low || x > 1 - low) return low == 0 ? not_a_number<A>() : 0;
    return dout / fma(x, 1 - x, A(0));  // adding 0 gives -0 the slope of +0
  }
};

}  // namespace nvgpu
