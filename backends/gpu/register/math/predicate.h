#pragma once

// Elementwise kernels whose result is bool, whatever their inputs are.

#include "backends/gpu/register/math/retyped.h"

namespace nvgpu {

constexpr DType always_bool(DType) { return DType::kBool; }

template <auto op>
void unary_predicate(Call& call, const Tensor& x, Tensor* out) {
  retyping_unary<op, always_bool>(call, x, out);
}

template <auto op>
void binary_predicate(Call& call, const Tensor& x, const Tensor& y, Tensor* out) {
  const View first = view(x), second = view(y);
  op(call, first, second, allocate_as(call, out, DType::kBool, layout_model(x, y, out)));
}

inline void output_is_bool(phi::Kernel* kernel) {
  kernel->OutputAt(0).SetDataType(phi::DataType::BOOL);
}

}  // namespace nvgpu
