#pragma once

// The sets of dtypes that ops are registered and compiled for.

#include <initializer_list>

#include "headers/dtype.h"

namespace nvgpu {

struct DTypeSet {
  constexpr DTypeSet(DType dtype) : bits(1u << static_cast<int>(dtype)) {}
  constexpr DTypeSet(std::initializer_list<DTypeSet> parts) {
    for (const DTypeSet part : parts) bits |= part.bits;
  }

  constexpr bool contains(DType dtype) const { return bits & DTypeSet(dtype).bits; }

  uint32_t bits = 0;
};

inline constexpr DTypeSet kIndices{DType::kInt32, DType::kInt64};
inline constexpr DTypeSet kIntegers{DType::kUInt8, DType::kInt8, DType::kInt16, kIndices};
inline constexpr DTypeSet kHalves{DType::kFloat16, DType::kBFloat16};
inline constexpr DTypeSet kWideFloats{DType::kFloat32, DType::kFloat64};
inline constexpr DTypeSet kFloats{kHalves, kWideFloats};
inline constexpr DTypeSet kComplexes{DType::kComplex64, DType::kComplex128};
inline constexpr DTypeSet kReals{kFloats, kIntegers};
inline constexpr DTypeSet kInexact{kFloats, kComplexes};
inline constexpr DTypeSet kNumbers{kReals, kComplexes};
inline constexpr DTypeSet kAllTypes{kNumbers, DType::kBool};
// For kernels that only move or fill data.
inline constexpr DTypeSet kStorageTypes{kAllTypes,      DType::kUInt16,     DType::kUInt32,
                                        DType::kUInt64, DType::kFloat8E4M3, DType::kFloat8E5M2};

}  // namespace nvgpu
