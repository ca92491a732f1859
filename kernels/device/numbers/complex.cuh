#pragma once

#include <cuda_runtime_api.h>
#include <math.h>

// A namespace of its own, so that overloads such as abs are found by their argument and do not
// hide the real-valued ones.
namespace nvgpu::complex_numbers {

// Storage and arithmetic only: including cuda::std::complex adds seconds to every file.
template <class R>
struct alignas(2 * sizeof(R)) Complex {
  R re, im;

  Complex() = default;
  __host__ __device__ constexpr Complex(R re, R im = 0) : re(re), im(im) {}

  friend __device__ Complex operator-(Complex a) { return {-a.re, -a.im}; }
  friend __device__ Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
  friend __device__ Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
  friend __device__ Complex operator*(Complex a, R b) { return {a.re * b, a.im * b}; }
  friend __device__ Complex operator*(R a, Complex b) { return b * a; }
  friend __device__ Complex operator*(Complex a, Complex b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }
  friend __device__ Complex operator/(Complex a, R b) { return {a.re / b, a.im / b}; }

  // Smith's method: dividing through by the larger part keeps |b|^2 from overflowing.
  friend __device__ Complex operator/(Complex a, Complex b) {
    if (b.im == 0) return a / b.re;
    if (fabs(b.re) < fabs(b.im)) {
      a = {a.im, -a.re};
      b = {b.im, -b.re};
    }
    const R ratio = b.im / b.re;
    return Complex{a.re + a.im * ratio, a.im - a.re * ratio} / (b.re + b.im * ratio);
  }

  friend __device__ bool operator==(Complex a, Complex b) { return a.re == b.re && a.im == b.im; }
  friend __device__ bool operator!=(Complex a, Complex b) { return !(a == b); }
  __device__ Complex& operator+=(Complex b) { return *this = *this + b; }
  __device__ Complex& operator*=(Complex b) { return *this = *this * b; }

  friend __device__ R abs(Complex a) { return hypot(a.re, a.im); }
};

}  // namespace nvgpu::complex_numbers
