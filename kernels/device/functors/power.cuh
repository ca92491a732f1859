#pragma once

#include "kernels/device/numbers/complex_functions.cuh"
#include "kernels/device/numbers/math.cuh"
#include "kernels/device/numbers/raised.cuh"

namespace nvgpu {

struct Square {
  template <class A>
  __device__ A operator()(A x) const {
    return x * x;
  }
  template <class A>
  __device__ A slope(A x) const {
    return x + x;
  }
};

struct Sqrt {
  template <class A>
  __device__ A operator()(A x) const {
    return sqrt(x);
  }
  template <class A>
  __device__ A slope(A out) const {
    return A(0.5) / out;
  }
};

struct Rsqrt {
  template <class A>
  __device__ A operator()(A x) const {
    return rsqrt(x);
  }
  template <class A>
  __device__ A slope(A out) const {
    return A(-0.5) * out * out * out;
  }
};

struct Reciprocal {
  template <class A>
  __device__ A operator()(A x) const {
    return A(1) / x;
  }
  template <class A>
  __device__ A slope(A out) const {
    return -out * out;
  }
};

struct Pow {
  static constexpr int kLanes = 4;
  Scalar exponent;
  Scalar one_less{exponent.real - 1, exponent.imag};

  template <class A>
  __device__ A operator()(A x) const {
    return raised(x, scalar_as<A>(exponent));
  }
  template <class A>
  __device__ A slope(A x) const {
    return scalar_as<A>(exponent) * raised(x, scalar_as<A>(one_less));
  }
};

// Spares the tests for whole results that `raised` makes.
struct FractionalPower {
  Scalar exponent;

  template <class A>
  __device__ A operator()(A x) const {
    return pow(x, scalar_as<A>(exponent));
  }
};

struct Cube {
  template <class A>
  __device__ A operator()(A x) const {
    return x * x * x;
  }
  template <class A>
  __device__ A slope(A x) const {
    return 3 * x * x;
  }
};

// To the power of 0.5 or -0.5. Unlike a root, that ignores the sign of zero and of infinity.
struct HalfPower {
  bool negative;

  template <class A>
  __device__ A operator()(A x) const {
    if (x == 0 || isinf(x)) x = fabs(x);
    return negative ? rsqrt(x) : sqrt(x);
  }
};

}  // namespace nvgpu
