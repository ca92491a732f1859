#pragma once

// Elementwise kernels whose result is bool, whatever their inputs are.

#include "backends/gpu/register/elementwise.h"

namespace nvgpu {

// In place, Paddle leaves it to the kernel to change the tensor's dtype. Such a tensor gets new
// memory, since bytes of bool would be garbage to the views of its old one. The caller must keep
// that old memory alive while it is read.
inline View allocate_bools(Call& call, Tensor* out, const Tensor& x, const Tensor& model) {
  if (x.dtype() != phi::DataType::BOOL && out->Holder() == x.Holder()) {
    out->clear();
    const phi::DenseTensorMeta meta(phi::DataType::BOOL, out->dims());
    out->set_meta(meta);
  }
  return call.allocate_like(out, model);
}

template <auto op>
void unary_predicate(Call& call, const Tensor& x, Tensor* out) {
  const auto memory = x.Holder();
  const View input = view(x);
  op(call, input, allocate_bools(call, out, x, x));
}

template <auto op>
void binary_predicate(Call& call, const Tensor& x, const Tensor& y, Tensor* out) {
  const auto memory = x.Holder();
  const View first = view(x), second = view(y);
  op(call, first, second, allocate_bools(call, out, x, layout_model(x, y, out)));
}

inline void output_is_bool(phi::Kernel* kernel) {
  kernel->OutputAt(0).SetDataType(phi::DataType::BOOL);
}

}  // namespace nvgpu
