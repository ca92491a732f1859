#pragma once

#include "kernels/device/functors/divide.cuh"
#include "kernels/device/numbers/math.cuh"

namespace nvgpu {

// Division is long enough that more copies of it would only cost compile time.
constexpr int kDivisionLanes = 2;

// What a quotient that was rounded towards zero leaves over. It has the sign of x.
template <class A>
__device__ A left_over(A x, A y) {
  if constexpr (std::is_integral_v<A>) {
    return y == 0 || (std::is_signed_v<A> && y == A(-1)) ? 0 : x % y;
  } else {
    return fmod(x, y);
  }
}

template <class A>
__device__ bool was_rounded_up(A rest, A y) {
  return rest != 0 && (rest > 0) != (y > 0);
}

struct TruncDivide {
  static constexpr int kLanes = kDivisionLanes;

  template <class A>
  __device__ A operator()(A x, A y) const {
    if constexpr (std::is_integral_v<A>) {
      return Divide{}(x, y);
    } else {
      return trunc(x / y);
    }
  }
};

struct FloorDivide {
  static constexpr int kLanes = kDivisionLanes;

  template <class A>
  __device__ A operator()(A x, A y) const {
    if constexpr (std::is_integral_v<A>) {
      return Divide{}(x, y) - was_rounded_up(left_over(x, y), y);
    } else {
      const A quotient = x / y, whole = floor(quotient);
      if (whole != quotient || y == 0) return whole;
      // The quotient may have been rounded up to this whole number.
      const A rest = left_over(x, y);
      return copysign(rint((x - rest) / y) - was_rounded_up(rest, y), quotient);
    }
  }
};

struct Remainder {
  static constexpr int kLanes = kDivisionLanes;

  template <class A>
  __device__ A operator()(A x, A y) const {
    if constexpr (kIsComplex<A>) {
      const A quotient = x / y;
      return x - y * A(round(quotient.re), round(quotient.im));
    } else {
      const A rest = left_over(x, y);
      if constexpr (std::is_floating_point_v<A>) {
        if (rest == 0) return copysign(rest, y);
      }
      return was_rounded_up(rest, y) ? rest + y : rest;
    }
  }
};

struct DivisorGrad {
  static constexpr int kLanes = 1;

  template <class A>
  __device__ A operator()(A dout, A x, A y) const {
    return -dout * FloorDivide{}(x, y);
  }
};

}  // namespace nvgpu
