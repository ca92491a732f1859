#pragma once

#include "kernels/device/numbers/math.cuh"

namespace nvgpu {

struct FromParts {
  template <class R>
  __device__ Complex<R> operator()(R real, R imag) const {
    return {real, imag};
  }
};

struct Conjugate {
  template <class A>
  __device__ A operator()(A x) const {
    return conjugate(x);
  }
};

struct Angle {
  template <class A>
  __device__ Real<A> operator()(A x) const {
    if constexpr (kIsComplex<A>) {
      return atan2(x.im, x.re);
    } else {
      return is_nan(x) ? x : A(x < 0 ? M_PI : 0);
    }
  }
};

struct AngleGrad {
  template <class R>
  __device__ Complex<R> operator()(Complex<R> x, R dout) const {
    using A = Complex<R>;
    return x == A(0) ? A(0) : A(0, dout) / conjugate(x);
  }
};

struct Atan2 {
  static constexpr int kLanes = 4;

  template <class A>
  __device__ A operator()(A imag, A real) const {
    return atan2(imag, real);
  }
};

struct Atan2Grad {
  static constexpr int kLanes = 2;
  bool of_imag;

  template <class A>
  __device__ A operator()(A dout, A imag, A real) const {
    const A radius = hypot(imag, real);  // whose square could overflow or vanish
    return dout * ((of_imag ? real : -imag) / radius) / radius;
  }
};

}  // namespace nvgpu
