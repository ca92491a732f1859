#pragma once

#include "kernels/device/numbers/complex_functions.cuh"
#include "kernels/device/numbers/math.cuh"

namespace nvgpu {

struct Exp {
  template <class A>
  __device__ A operator()(A x) const {
    return exp(x);
  }
};

struct Expm1 {
  template <class A>
  __device__ A operator()(A x) const {
    return expm1(x);
  }
  template <class A>
  __device__ A slope(A out) const {
    return out + A(1);
  }
};

struct Log {
  template <class A>
  __device__ A operator()(A x) const {
    return log(x);
  }
};

struct Log2 {
  template <class A>
  __device__ A operator()(A x) const {
    if constexpr (std::is_same_v<A, double>) {
      int exponent;  // CUDA's log2 misses some powers of two by an ulp, which floor would magnify
      if (frexp(x, &exponent) == 0.5) return exponent - 1;
    }
    return log2(x);
  }
};

struct Log10 {
  template <class A>
  __device__ A operator()(A x) const {
    return log10(x);
  }
};

struct Log1p {
  template <class A>
  __device__ A operator()(A x) const {
    return log1p(x);
  }
};

// The gradient of log(x + shift) * factor.
struct LogGrad {
  Scalar factor, shift;

  template <class A>
  __device__ A operator()(A x, A dout) const {
    return dout * scalar_as<Real<A>>(factor) / conjugate(x + scalar_as<A>(shift));
  }
};

}  // namespace nvgpu
