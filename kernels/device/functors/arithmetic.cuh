#pragma once

#include "kernels/device/functors/divide.cuh"
#include "kernels/device/numbers/math.cuh"

namespace nvgpu {

struct Minus {
  template <class A>
  __device__ A operator()(A x, A y) const {
    return x - y;
  }
};

struct MultiplyGrad {
  template <class A>
  __device__ A operator()(A dout, A other) const {
    return Times{}(dout, conjugate(other));
  }
};

struct NumeratorGrad {
  template <class A>
  __device__ A operator()(A dout, A y) const {
    return Divide{}(dout, conjugate(y));
  }
};

struct DenominatorGrad {
  template <class A>
  __device__ A operator()(A dout, A y, A out) const {
    return A(0) - Times{}(dout, conjugate(Divide{}(out, y)));
  }
};

struct Scale {
  Scalar scale, bias;
  bool bias_after_scale;

  template <class A>
  __device__ A operator()(A x) const {
    const A factor = scalar_as<A>(scale), offset = scalar_as<A>(bias);
    return bias_after_scale ? Plus{}(Times{}(x, factor), offset)
                            : Times{}(Plus{}(x, offset), factor);
  }
};

struct DivideBy {
  Scalar divisor;

  template <class A>
  __device__ A operator()(A x) const {
    return Divide{}(x, scalar_as<A>(divisor));
  }
};

}  // namespace nvgpu
