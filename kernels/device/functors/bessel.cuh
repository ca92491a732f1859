#pragma once

// The modified Bessel functions of the first kind, by their power series near zero (DLMF 10.25.2)
// and their asymptotic one beyond (10.40.1). CUDA has no scaled forms, and overflows early.

#include "kernels/device/numbers/math.cuh"

namespace nvgpu {

// Of order 0 or 1. If `scaled`, times exp(-|x|).
template <int kOrder>
struct BesselI {
  static constexpr int kLanes = 1;
  bool scaled;

  template <class A>
  __device__ A operator()(A x) const {
    const A size = fabs(x), value = size < kFar<A> ? near(size) : far<false>(size);
    return kOrder == 0 ? value : copysign(value, x);
  }

  template <class A>
  __device__ A slope(A x) const {
    const A size = fabs(x);
    A result;
    if (size < kFar<A>) {
      const A other = BesselI<1 - kOrder>{false}.near(size), own_series = series(size);
      result = kOrder == 0 ? other : other - own_series / 2;
      if (scaled) result = (result - first_term(size) * own_series) * exp(-size);
    } else {
      result = far<true>(size);
    }
    if (kOrder == 1) return result;
    return x < 0 ? -result : result;  // at the cusp of i0e, Paddle takes the slope on the right
  }

  // From here on, the asymptotic series reaches the last place before it diverges.
  template <class A>
  static constexpr int kFar = std::is_same_v<A, float> ? 9 : 20;

  template <class A>
  __device__ static A first_term(A x) {
    return kOrder == 0 ? 1 : x / 2;
  }

  // The power series, over its first term.
  template <class A>
  __device__ static A series(A x) {
    constexpr int kTerms = std::is_same_v<A, float> ? 17 : 36;
    const A square = x * x / 4;
    A sum = 1;
#pragma unroll
    for (int k = kTerms; k >= 1; --k) sum = 1 + sum * square * A(1.0 / (k * (k + kOrder)));
    return sum;
  }

  template <class A>
  __device__ A near(A x) const {
    return first_term(x) * series(x) * (scaled ? exp(-x) : 1);
  }

  // The slope is taken term by term: as a difference of two scaled functions it would cancel.
  template <bool kSlope, class A>
  __device__ A far(A x) const {
    constexpr int kTerms = std::is_same_v<A, float> ? 14 : 30;
    const A inverse = 1 / x;
    A sum = 0;
#pragma unroll
    for (int k = kTerms; k >= 0; --k) {
      const A ratio = A(((2 * k + 1) * (2 * k + 1) - 4 * kOrder) / (8.0 * (k + 1)));
      const A weight = kSlope ? A(scaled ? 0 : 1) - A(k + 0.5) * inverse : 1;
      sum = weight + sum * ratio * inverse;
    }
    sum *= A(M_2_SQRTPI * M_SQRT1_2 / 2) * rsqrt(x);
    if (scaled) return sum;
    const A half_growth = exp(x / 2);  // exp(x) overflows before the result does
    return isinf(x) ? x : sum * half_growth * half_growth;
  }
};

}  // namespace nvgpu
