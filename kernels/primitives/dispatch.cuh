#pragma once

// The switch from a DType to a C++ type.

#include "headers/dtype_sets.h"
#include "headers/error.h"
#include "kernels/device/numbers/element.cuh"

namespace nvgpu {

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

template <class... T>
struct Types {};
template <class... A, class... B>
Types<A..., B...> operator+(Types<A...>, Types<B...>);
template <class... Sets>
using Join = decltype((Sets{} + ...));

template <uint32_t kBits, class... T>
struct Members {
  using type =
      Join<std::conditional_t<(DTypeSet(kDType<T>).bits & kBits) != 0, Types<T>, Types<>>...>;
};

// The types of a DTypeSet, with the commonest first.
template <uint32_t kBits>
using TypesIn = typename Members<kBits, float, bfloat16, float16, double, int64_t, int32_t, uint8_t,
                                 int8_t, int16_t, complex64, complex128, bool>::type;

using Bools = Types<bool>;
using Indices = TypesIn<kIndices.bits>;
using Integers = TypesIn<kIntegers.bits>;
using Floats = TypesIn<kFloats.bits>;
using Halves = TypesIn<kHalves.bits>;
using WideFloats = TypesIn<kWideFloats.bits>;  // what Floats compute in
using Complexes = TypesIn<kComplexes.bits>;
using Reals = TypesIn<kReals.bits>;
using Inexact = TypesIn<kInexact.bits>;
using Numbers = TypesIn<kNumbers.bits>;
using AllTypes = TypesIn<kAllTypes.bits>;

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
