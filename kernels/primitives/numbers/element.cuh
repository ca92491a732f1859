#pragma once

// The element types, what they compute in, and the switch from a DType to a C++ type.

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <limits>
#include <type_traits>

#include "headers/error.h"
#include "headers/scalar.h"
#include "kernels/primitives/numbers/complex.cuh"

namespace nvgpu {

using complex_numbers::Complex;
using float16 = __half;
using bfloat16 = __nv_bfloat16;
using complex64 = Complex<float>;
using complex128 = Complex<double>;

template <class T>
struct DTypeOf;
template <DType dtype>
using DTypeConstant = std::integral_constant<DType, dtype>;
// clang-format off
template <> struct DTypeOf<bool> : DTypeConstant<DType::kBool> {};
template <> struct DTypeOf<uint8_t> : DTypeConstant<DType::kUInt8> {};
template <> struct DTypeOf<int8_t> : DTypeConstant<DType::kInt8> {};
template <> struct DTypeOf<int16_t> : DTypeConstant<DType::kInt16> {};
template <> struct DTypeOf<int32_t> : DTypeConstant<DType::kInt32> {};
template <> struct DTypeOf<int64_t> : DTypeConstant<DType::kInt64> {};
template <> struct DTypeOf<float16> : DTypeConstant<DType::kFloat16> {};
template <> struct DTypeOf<bfloat16> : DTypeConstant<DType::kBFloat16> {};
template <> struct DTypeOf<float> : DTypeConstant<DType::kFloat32> {};
template <> struct DTypeOf<double> : DTypeConstant<DType::kFloat64> {};
template <> struct DTypeOf<complex64> : DTypeConstant<DType::kComplex64> {};
template <> struct DTypeOf<complex128> : DTypeConstant<DType::kComplex128> {};
template <> struct DTypeOf<uint16_t> : DTypeConstant<DType::kUInt16> {};
template <> struct DTypeOf<uint32_t> : DTypeConstant<DType::kUInt32> {};
template <> struct DTypeOf<uint64_t> : DTypeConstant<DType::kUInt64> {};
// clang-format on

template <class T>
constexpr DType kDType = DTypeOf<T>::value;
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

template <class... T>
struct Types {};
template <class... A, class... B>
Types<A..., B...> operator+(Types<A...>, Types<B...>);
template <class... Sets>
using Join = decltype((Sets{} + ...));

using Bools = Types<bool>;
using Indices = Types<int32_t, int64_t>;
using Integers = Types<uint8_t, int8_t, int16_t, int32_t, int64_t>;
using Floats = Types<float, bfloat16, float16, double>;
using Halves = Types<bfloat16, float16>;
using WideFloats = Types<float, double>;  // what Floats compute in
using Complexes = Types<complex64, complex128>;
using Reals = Join<Floats, Integers>;
using Inexact = Join<Floats, Complexes>;
using Numbers = Join<Reals, Complexes>;
using AllTypes = Join<Numbers, Bools>;

// One type of each size, for kernels that only move data: see as_bits.
using Bits = Types<uint8_t, int16_t, int32_t, int64_t, complex128>;

template <class... T, class Visitor>
bool visit_dtype(Types<T...>, DType dtype, Visitor& visitor) {
  return ((dtype == kDType<T> ? (visitor(T{}), true) : false) || ...);
}

// Calls visitor(T{}) for the T in Set that `dtype` names.
template <class Set, class Visitor>
void dispatch(DType dtype, Visitor&& visitor) {
  if (!visit_dtype(Set{}, dtype, visitor)) {
    fail(ErrorKind::kUnsupported, "there is no kernel for ", dtype);
  }
}

}  // namespace nvgpu
