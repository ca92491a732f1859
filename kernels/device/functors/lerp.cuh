#pragma once

#include "kernels/device/numbers/math.cuh"

namespace nvgpu {

struct Lerp {
  template <class A>
  __device__ A operator()(A x, A y, A weight) const {
    const A from_x = x + weight * (y - x);
    // From the nearer end, unless the way there is infinite: then the sum would be NaN.
    return weight > A(0.5) && isfinite(from_x) ? y - (1 - weight) * (y - x) : from_x;
  }
};

struct LerpGrad {
  bool of_x;

  template <class A>
  __device__ A operator()(A dout, A weight) const {
    return dout * (of_x ? 1 - weight : weight);
  }
};

}  // namespace nvgpu
