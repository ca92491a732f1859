#pragma once

// The element types, what they compute in, and conversions between them.

#include <cstdint>
#include <limits>
#include <type_traits>

#include "headers/scalar.h"
#include "kernels/device/numbers/complex.cuh"
#include "kernels/device/numbers/half.cuh"

namespace nvgpu {

using complex_numbers::Complex;
using complex64 = Complex<float>;
using complex128 = Complex<double>;

template <class T>
constexpr bool kIsHalf = std::is_same_v<T, float16> || std::is_same_v<T, bfloat16>;
template <class T>
constexpr bool kIsComplex = std::is_same_v<T, complex64> || std::is_same_v<T, complex128>;
template <class T>
constexpr bool kIsFloating = kIsHalf<T> || std::is_floating_point_v<T>;

// Half types compute in float, and are rounded once, when they are stored.
template <class T>
using Compute = std::conditional_t<kIsHalf<T>, float, T>;

// The type of a complex number's parts; any other type is its own.
template <class T>
using Real = std::conditional_t<std::is_same_v<T, complex64>, float,
                                std::conditional_t<std::is_same_v<T, complex128>, double, T>>;

// Any element type to any other. A complex number loses its imaginary part, except to bool.
template <class To, class From>
__host__ __device__ To convert(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (kIsHalf<From>) {
    return convert<To>(static_cast<float>(value));
  } else if constexpr (kIsComplex<From> && kIsComplex<To>) {
    return To(static_cast<Real<To>>(value.re), static_cast<Real<To>>(value.im));
  } else if constexpr (kIsComplex<From> && std::is_same_v<To, bool>) {
    return value.re != 0 || value.im != 0;
  } else if constexpr (kIsComplex<From>) {
    return convert<To>(value.re);
  } else if constexpr (kIsComplex<To>) {
    return To(static_cast<Real<To>>(value));
  } else if constexpr (kIsHalf<To>) {
    return To(static_cast<float>(value));
  } else if constexpr (std::is_same_v<To, bool>) {
    return value != 0;
  } else if constexpr (std::is_floating_point_v<From> && sizeof(To) < sizeof(int32_t)) {
    // A GPU would saturate here; going through int32 wraps, as NumPy and the CPU kernels do.
    return static_cast<To>(static_cast<int32_t>(value));
  } else {
    return static_cast<To>(value);
  }
}

template <class T>
__host__ __device__ Compute<T> widen(T value) {
  return convert<Compute<T>>(value);
}

// An attribute in the type that a kernel computes in.
template <class A>
__host__ __device__ A scalar_as(const Scalar& value) {
  if constexpr (std::is_same_v<A, bool>) {
    return value.real != 0 || value.imag != 0;
  } else if constexpr (std::is_integral_v<A>) {
    return static_cast<A>(value.integer);
  } else if constexpr (std::is_same_v<A, double>) {
    return value.real;
  } else if constexpr (std::is_same_v<A, complex64>) {
    return {value.real32, value.imag32};
  } else if constexpr (std::is_same_v<A, complex128>) {
    return {value.real, value.imag};
  } else {
    return convert<A>(value.real32);
  }
}

}  // namespace nvgpu
