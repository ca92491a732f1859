#pragma once

#include "kernels/device/numbers/math.cuh"

namespace nvgpu {

// Bounds may lie outside the range of int32.
template <class A>
using ClipBound = std::conditional_t<std::is_integral_v<A>, int64_t, A>;

struct Clip {
  Scalar low, high;

  template <class A>
  __device__ A operator()(A x) const {
    return minimum(maximum<ClipBound<A>>(x, scalar_as<ClipBound<A>>(low)),
                   scalar_as<ClipBound<A>>(high));
  }
};

struct ClipGrad {
  Scalar low, high;

  template <class A>
  __device__ A operator()(A x, A dout) const {
    return x >= scalar_as<ClipBound<A>>(low) && x <= scalar_as<ClipBound<A>>(high) ? dout : 0;
  }
};

}  // namespace nvgpu
