#pragma once

#include "kernels/device/numbers/complex_functions.cuh"

namespace nvgpu {

// sqrt(1 - x^2), in a form that neither cancels near 1 nor overflows.
template <class A>
__device__ A cosine_from_sine(A x) {
  return sqrt(A(1) - x) * sqrt(A(1) + x);
}

struct Sin {
  static constexpr int kLanes = 4;

  template <class A>
  __device__ A operator()(A x) const {
    return sin(x);
  }
  template <class A>
  __device__ A slope(A x) const {
    return cos(x);
  }
};

struct Cos {
  static constexpr int kLanes = 4;

  template <class A>
  __device__ A operator()(A x) const {
    return cos(x);
  }
  template <class A>
  __device__ A slope(A x) const {
    return -sin(x);
  }
};

struct Tan {
  static constexpr int kLanes = 2;

  template <class A>
  __device__ A operator()(A x) const {
    return tan(x);
  }
  template <class A>
  __device__ A slope(A x) const {
    const A t = tan(x);
    return A(1) + t * t;
  }
};

struct Asin {
  static constexpr int kLanes = 2;

  template <class A>
  __device__ A operator()(A x) const {
    return asin(x);
  }
  template <class A>
  __device__ A slope(A x) const {
    return A(1) / cosine_from_sine(x);
  }
};

struct Acos {
  static constexpr int kLanes = 2;

  template <class A>
  __device__ A operator()(A x) const {
    return acos(x);
  }
  template <class A>
  __device__ A slope(A x) const {
    return A(-1) / cosine_from_sine(x);
  }
};

struct Atan {
  static constexpr int kLanes = 2;

  template <class A>
  __device__ A operator()(A x) const {
    return atan(x);
  }
  template <class A>
  __device__ A slope(A x) const {
    return A(1) / (A(1) + x * x);
  }
};

struct Sinh {
  static constexpr int kLanes = 2;

  template <class A>
  __device__ A operator()(A x) const {
    return sinh(x);
  }
  template <class A>
  __device__ A slope(A x) const {
    return cosh(x);
  }
};

struct Cosh {
  static constexpr int kLanes = 2;

  template <class A>
  __device__ A operator()(A x) const {
    return cosh(x);
  }
  template <class A>
  __device__ A slope(A x) const {
    return sinh(x);
  }
};

struct Tanh {
  template <class A>
  __device__ A operator()(A x) const {
    return tanh(x);
  }
  template <class A>
  __device__ A slope(A out) const {
    return A(1) - out * out;
  }
};

struct Asinh {
  static constexpr int kLanes = 2;

  template <class A>
  __device__ A operator()(A x) const {
    return asinh(x);
  }
  template <class A>
  __device__ A slope(A x) const {
    if constexpr (kIsComplex<A>) {
      return A(1) / cosine_from_sine(times_i(x));
    } else {
      return 1 / hypot(A(1), x);
    }
  }
};

struct Acosh {
  static constexpr int kLanes = 2;

  template <class A>
  __device__ A operator()(A x) const {
    return acosh(x);
  }
  template <class A>
  __device__ A slope(A x) const {
    return A(1) / (sqrt(x - A(1)) * sqrt(x + A(1)));
  }
};

struct Atanh {
  static constexpr int kLanes = 2;

  template <class A>
  __device__ A operator()(A x) const {
    return atanh(x);
  }
  template <class A>
  __device__ A slope(A x) const {
    return A(1) / ((A(1) - x) * (A(1) + x));
  }
};

}  // namespace nvgpu
