#pragma once

#include "kernels/device/numbers/complex_functions.cuh"

namespace nvgpu {

// By repeated squaring, so that it is exact wherever the result can be.
template <class A, class Whole>
__device__ A whole_power(A base, Whole exponent) {
  A result(1);
  for (Whole rest = exponent; rest != 0; rest /= 2) {
    if (rest % 2 != 0) result = result * base;
    base = base * base;
  }
  return result;
}

template <class A>
__device__ A raised(A x, A exponent) {
  if constexpr (std::is_integral_v<A>) {
    // The reciprocal of any integer but 1 and -1 truncates to 0.
    if (exponent < 0 && x != 1 && x != -1) return 0;
    return static_cast<A>(whole_power<std::make_unsigned_t<A>>(x, exponent));
  } else if constexpr (kIsComplex<A>) {
    if (exponent.im == 0 && exponent.re == trunc(exponent.re) && fabs(exponent.re) < INT32_MAX) {
      return whole_power(exponent.re < 0 ? A(1) / x : x, static_cast<int64_t>(exponent.re));
    }
    return x == A(0) && exponent.re > 0 ? x : exp(exponent * log(x));
  } else {
    // CUDA's pow may miss a whole result by a unit in the last place, which a cast then truncates.
    constexpr int kMostExact = 64;  // beyond it, only the powers of 0 and 1 fit in an integer
    if (exponent >= 0 && exponent <= kMostExact && exponent == trunc(exponent) && x == trunc(x)) {
      return whole_power(x, static_cast<int>(exponent));
    }
    constexpr A kBeyondAnyRange = 2048;
    if (x == 2 && exponent == trunc(exponent) && fabs(exponent) < kBeyondAnyRange) {
      return ldexp(A(1), static_cast<int>(exponent));
    }
    return pow(x, exponent);
  }
}

}  // namespace nvgpu
