#pragma once

#include "kernels/device/numbers/math.cuh"

namespace nvgpu {

struct Divergence {
  bool log_target;

  template <class A>
  __device__ A operator()(A x, A label) const {
    if (log_target) return exp(label) * (label - x);
    // A masked class has label 0 and x = -inf, and adds 0.
    return label <= 0 ? 0 : label * (log(label) - x);
  }
};

struct DivergenceGrad {
  bool log_target;
  Scalar share;

  template <class A>
  __device__ A operator()(A label, A dout) const {
    if (!log_target && label <= 0) return 0;
    return -(log_target ? exp(label) : label) * dout * scalar_as<A>(share);
  }
};

}  // namespace nvgpu
