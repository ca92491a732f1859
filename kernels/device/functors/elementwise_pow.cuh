#pragma once

#include "kernels/device/numbers/math.cuh"
#include "kernels/device/numbers/raised.cuh"

namespace nvgpu {

struct Power {
  static constexpr int kLanes = 2;

  template <class A>
  __device__ A operator()(A x, A y) const {
    return raised(x, y);
  }
};

// x^0 and 0^y are constants, although the general formulas give NaN for them.
struct PowerGrad {
  static constexpr int kLanes = 1;
  bool of_base;

  template <class A>
  __device__ A operator()(A dout, A x, A y) const {
    if (of_base ? y == A(0) : x == A(0) && real_part(y) >= 0) return 0;
    return dout * conjugate((of_base ? y : log(x)) * raised(x, of_base ? y - A(1) : y));
  }
};

}  // namespace nvgpu
