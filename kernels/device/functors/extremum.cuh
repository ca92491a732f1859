#pragma once

#include "kernels/device/numbers/math.cuh"

namespace nvgpu {

struct GradIfLarger {
  template <class A>
  __device__ A operator()(A dout, A a, A b) const {
    return a > b ? dout : a == b ? dout / 2 : 0;
  }
};

struct ChooseNumber {
  bool larger;

  template <class A>
  __device__ bool takes_x(A x, A y) const {
    return (larger ? x >= y : x <= y) || is_nan(y);
  }
  template <class A>
  __device__ A operator()(A x, A y) const {
    return takes_x(x, y) && !is_nan(x) ? x : y;
  }
};

struct GradIfChosen {
  ChooseNumber choice;
  bool of_x;

  template <class A>
  __device__ A operator()(A dout, A x, A y) const {
    return choice.takes_x(x, y) == of_x ? dout : 0;
  }
};

}  // namespace nvgpu
