#pragma once

#include "kernels/device/numbers/math.cuh"

namespace nvgpu {

struct Abs {
  template <class A>
  __device__ Real<A> operator()(A x) const {
    if constexpr (std::is_integral_v<A>) {
      // The lowest value wraps to itself, which is undefined for a signed type.
      return x < 0 ? 0 - static_cast<std::make_unsigned_t<A>>(x) : x;
    } else {
      return abs(x);
    }
  }
};

struct Sign {
  template <class A>
  __device__ A operator()(A x) const {
    if constexpr (kIsComplex<A>) {
      return x == A(0) ? A(0) : x / abs(x);
    } else {
      return is_nan(x) ? x : A(x > 0 ? 1 : x == 0 ? 0 : -1);
    }
  }
};

struct AbsGrad {
  template <class A>
  __device__ A operator()(A x, Real<A> dout) const {
    return x == A(0) ? A(0) : dout * Sign{}(x);  // even if dout is infinite, as in sqrt(abs(0))
  }
};

struct CopySign {
  template <class A>
  __device__ A operator()(A x, A y) const {
    if constexpr (std::is_integral_v<A>) {
      return (x < 0) == (y < 0) ? x : 0 - static_cast<std::make_unsigned_t<A>>(x);
    } else {
      return copysign(x, y);
    }
  }
};

struct CopySignGrad {
  template <class A>
  __device__ A operator()(A dout, A x, A y) const {
    return x == 0 ? 0 : copysign(A(1), y) * dout * Sign{}(x);
  }
};

struct Heaviside {
  template <class A>
  __device__ A operator()(A x, A y) const {
    return x == 0 ? y : A(x > 0);
  }
};

struct GradIfZero {
  template <class A>
  __device__ A operator()(A dout, A x) const {
    return x == 0 ? dout : 0;
  }
};

}  // namespace nvgpu
