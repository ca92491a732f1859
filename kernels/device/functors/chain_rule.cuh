#pragma once

#include "kernels/device/numbers/math.cuh"
#include "kernels/device/numbers/pack.cuh"

namespace nvgpu {

// The gradient of a functor that gives its derivative as `slope`.
template <class Op>
struct ChainRule {
  static constexpr int kLanes = kLanesAllowed<Op>;
  Op op;

  template <class A>
  __device__ A operator()(A kept, A dout) const {
    return dout * conjugate(op.slope(kept));
  }
};

}  // namespace nvgpu
