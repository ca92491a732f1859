#pragma once

#include "kernels/device/functors/bessel.cuh"
#include "kernels/device/functors/polygamma.cuh"

namespace nvgpu {

struct Erf {
  template <class A>
  __device__ A operator()(A x) const {
    return erf(x);
  }
  template <class A>
  __device__ A slope(A x) const {
    return A(M_2_SQRTPI) * exp(-x * x);
  }
};

struct Erfinv {
  static constexpr int kLanes = 4;

  template <class A>
  __device__ A operator()(A x) const {
    return erfinv(x);
  }
  template <class A>
  __device__ A slope(A out) const {
    return A(1 / M_2_SQRTPI) * exp(out * out);
  }
};

struct Lgamma {
  static constexpr int kLanes = 4;

  template <class A>
  __device__ A operator()(A x) const {
    return lgamma(x);
  }
  template <class A>
  __device__ A slope(A x) const {
    return digamma(x);
  }
};

struct Digamma {
  static constexpr int kLanes = 1;

  template <class A>
  __device__ A operator()(A x) const {
    return digamma(x);
  }
};

struct PolygammaGrad {
  static constexpr int kLanes = 1;
  Polygamma next_order;

  template <class A>
  __device__ A operator()(A x, A dout) const {
    return dout * next_order(x);
  }
};

}  // namespace nvgpu
