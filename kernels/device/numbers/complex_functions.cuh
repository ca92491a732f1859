#pragma once

// Elementary functions of complex numbers, with the branch cuts of C and NumPy.

#include "kernels/device/numbers/element.cuh"

namespace nvgpu::complex_numbers {

// The overloads below would otherwise hide the real functions that they are made of.
using ::asinh, ::cos, ::cosh, ::exp, ::expm1, ::log, ::log1p, ::sin, ::sinh, ::sqrt, ::tan, ::tanh;

template <class R>
__device__ Complex<R> times_i(Complex<R> z) {
  return {-z.im, z.re};
}
template <class R>
__device__ Complex<R> over_i(Complex<R> z) {
  return {z.im, -z.re};
}

// Keeps a part that is exactly zero so when the other factor has overflowed.
template <class R>
__device__ R scaled(R part, R factor) {
  return part == 0 && isinf(factor) ? part * copysign(R(1), factor) : part * factor;
}

template <class R>
__device__ Complex<R> exp(Complex<R> z) {
  const R size = exp(z.re);
  return {size * cos(z.im), scaled(sin(z.im), size)};
}

template <class R>
__device__ Complex<R> expm1(Complex<R> z) {
  const R half_sine = sin(z.im / 2);
  return {expm1(z.re) * cos(z.im) - 2 * half_sine * half_sine, scaled(sin(z.im), exp(z.re))};
}

template <class R>
__device__ Complex<R> log(Complex<R> z) {
  return {log(abs(z)), atan2(z.im, z.re)};
}

template <class R>
__device__ Complex<R> log1p(Complex<R> z) {
  const Complex<R> sum{1 + z.re, z.im};
  if (abs(z) > R(0.5)) return log(sum);
  return {log1p(z.re * (2 + z.re) + z.im * z.im) / 2, atan2(sum.im, sum.re)};
}

template <class R>
__device__ Complex<R> sqrt(Complex<R> z) {
  if (isinf(z.im)) return {fabs(z.im), z.im};
  const R scale = fmax(fabs(z.re), fabs(z.im)) > 1 ? 2 : 1;  // or the sum could overflow
  const Complex<R> reduced = z / (scale * scale);
  const R larger = scale * sqrt((fabs(reduced.re) + abs(reduced)) / 2);
  if (larger == 0) return {0, z.im};
  const R smaller = fabs(z.im) / (2 * larger);
  if (z.re < 0) return {smaller, copysign(larger, z.im)};
  return {larger, copysign(smaller, z.im)};
}

template <class R>
__device__ Complex<R> sinh(Complex<R> z) {
  return {sinh(z.re) * cos(z.im), scaled(sin(z.im), cosh(z.re))};
}

template <class R>
__device__ Complex<R> cosh(Complex<R> z) {
  return {cosh(z.re) * cos(z.im), scaled(sin(z.im), sinh(z.re))};
}

template <class R>
__device__ Complex<R> tanh(Complex<R> z) {
  constexpr R kSaturated = 20;  // from here on tanh rounds to 1, even in double
  const R sine = sin(z.im), cosine = cos(z.im);
  if (fabs(z.re) > kSaturated) {
    return {copysign(R(1), z.re), 4 * sine * cosine * exp(-2 * fabs(z.re))};
  }
  const R growth = sinh(z.re);
  return Complex<R>{growth * cosh(z.re), sine * cosine} / (growth * growth + cosine * cosine);
}

template <class R>
__device__ Complex<R> sin(Complex<R> z) {
  return over_i(sinh(times_i(z)));
}
template <class R>
__device__ Complex<R> cos(Complex<R> z) {
  return cosh(times_i(z));
}
template <class R>
__device__ Complex<R> tan(Complex<R> z) {
  return over_i(tanh(times_i(z)));
}

// The inverses follow Kahan, "Branch cuts for complex elementary functions" (1987). Products of
// two roots neither cancel nor overflow, and the sign of a zero picks the side of a cut.

template <class R>
__device__ Complex<R> asin(Complex<R> z) {
  const Complex<R> a = sqrt(Complex<R>{1 - z.re, -z.im}), b = sqrt(Complex<R>{1 + z.re, z.im});
  return {atan2(z.re, a.re * b.re - a.im * b.im), asinh(a.re * b.im - a.im * b.re)};
}

template <class R>
__device__ Complex<R> acos(Complex<R> z) {
  const Complex<R> a = sqrt(Complex<R>{1 - z.re, -z.im}), b = sqrt(Complex<R>{1 + z.re, z.im});
  return {2 * atan2(a.re, b.re), asinh(b.re * a.im - b.im * a.re)};
}

template <class R>
__device__ Complex<R> acosh(Complex<R> z) {
  const Complex<R> a = sqrt(Complex<R>{z.re - 1, z.im}), b = sqrt(Complex<R>{z.re + 1, z.im});
  return {asinh(a.re * b.re + a.im * b.im), 2 * atan2(a.im, b.re)};
}

template <class R>
__device__ Complex<R> atanh(Complex<R> z) {
  const Complex<R> difference = log1p(z) - log1p(-z);
  return difference / R(2);
}

template <class R>
__device__ Complex<R> asinh(Complex<R> z) {
  return over_i(asin(times_i(z)));
}
template <class R>
__device__ Complex<R> atan(Complex<R> z) {
  return over_i(atanh(times_i(z)));
}

}  // namespace nvgpu::complex_numbers
