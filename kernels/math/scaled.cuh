#pragma once

// Numbers with an exponent of their own, for products whose steps would leave a float's range.

#include "kernels/device/numbers/math.cuh"

namespace nvgpu {

template <class A>
__device__ Real<A> largest_part(A x) {
  if constexpr (kIsComplex<A>) {
    return maximum(fabs(x.re), fabs(x.im));
  } else {
    return fabs(x);
  }
}

template <class A>
__attribute__((noinline)) __device__ A times_two_to(A x, int64_t power) {
  constexpr int64_t kPastEveryFloat = 1 << 12;
  const int bounded = maximum(minimum(power, kPastEveryFloat), -kPastEveryFloat);
  if constexpr (kIsComplex<A>) {
    return {ldexp(x.re, bounded), ldexp(x.im, bounded)};
  } else {
    return ldexp(x, bounded);
  }
}

// factor * 2^power. A factor near 1 is left as it is, so ordinary numbers pay two comparisons.
template <class A>
struct Scaled {
  A factor;
  int64_t power;

  __device__ static Scaled of(A x, int64_t power = 0) {
    const Real<A> size = largest_part(x);
    if (size > Real<A>(0x1p-32) && size < Real<A>(0x1p32)) return {x, power};
    return normalized(x, power);
  }

  // Out of line, since it is rare and a scan multiplies in a hundred places.
  __attribute__((noinline)) __device__ static Scaled normalized(A x, int64_t power) {
    const Real<A> size = largest_part(x);
    if (size == 0 || !isfinite(size)) return {x, 0};
    int shift;
    frexp(size, &shift);
    return {times_two_to(x, -shift), power + shift};
  }

  __device__ Scaled operator*(Scaled other) const {
    return of(factor * other.factor, power + other.power);
  }
  __device__ Scaled operator/(Scaled other) const {
    return of(factor / other.factor, power - other.power);
  }
  __device__ Scaled operator+(Scaled other) const {
    if (is_zero() || other.is_zero()) return is_zero() ? other : *this;
    const int64_t top = maximum(power, other.power);
    return of(Scaled{factor, power - top}.value() + Scaled{other.factor, other.power - top}.value(),
              top);
  }
  __device__ bool is_zero() const { return factor == A(0); }
  __device__ A value() const { return power == 0 ? factor : times_two_to(factor, power); }
};

// No division takes a zero, an infinity or a NaN out of a product again, so they are counted apart.
// The counts are fields of one integer.
struct OddFactors {
  static constexpr int kBits = 21;
  static constexpr int64_t kZero = 1, kInfinity = kZero << kBits, kNan = kInfinity << kBits;
  static constexpr int64_t kField = kInfinity - 1;

  template <class A>
  __device__ static int64_t in(A x) {
    const Real<A> size = largest_part(x);
    return size == 0 ? kZero : isinf(size) ? kInfinity : is_nan(size) ? kNan : 0;
  }

  // What stands for `x` in the product of the ordinary factors.
  template <class A>
  __device__ static Scaled<A> ordinary(A x) {
    if (!in(x)) return Scaled<A>::of(x);
    if constexpr (kIsComplex<A>) {
      return {1, 0};
    } else {
      return {A(x < 0 ? -1 : 1), 0};
    }
  }

  // The gradient of the factor `x`: `dout` times all the others.
  template <class A>
  __device__ static A gradient(A dout, A x, Scaled<A> ordinary_product, int64_t counts) {
    const int64_t others = counts - in(x);
    const bool has_zero = others & kField, has_infinity = others / kInfinity & kField;
    if (others >= kNan || (has_zero && has_infinity)) return dout * not_a_number<Real<A>>();
    if (has_zero) return 0;
    const Scaled<A> rest = ordinary_product / ordinary(x);
    const Scaled<A> result = Scaled<A>::of(dout) * Scaled<A>{conjugate(rest.factor), rest.power};
    return has_infinity ? result.factor * infinity<Real<A>>() : result.value();
  }
};

}  // namespace nvgpu
