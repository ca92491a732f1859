#pragma once

// Elementwise kernels whose result has another dtype than their input.

#include "backends/gpu/register/elementwise.h"
#include "paddle/phi/common/type_traits.h"

namespace nvgpu {

// In place, Paddle leaves it to the kernel to change the tensor's dtype. Such a tensor gets new
// memory, since the new bytes would be garbage to the views of its old one. The caller must keep
// that old memory alive while it is read.
inline View allocate_as(Call& call, Tensor* out, DType dtype, const Tensor& x,
                        const Tensor& model) {
  const phi::DataType wanted = paddle_dtype(dtype);
  const bool retyped_in_place = x.dtype() != wanted && out->Holder() == x.Holder();
  if (retyped_in_place) out->clear();
  if (retyped_in_place || out->dtype() != wanted) {
    const phi::DenseTensorMeta meta(wanted, out->dims());
    out->set_meta(meta);
  }
  return call.allocate_like(out, model);
}

template <auto op, DType (*result_dtype)(DType)>
void retyping_unary(Call& call, const Tensor& x, Tensor* out) {
  const auto memory = x.Holder();
  const View input = view(x);
  op(call, input, allocate_as(call, out, result_dtype(input.dtype), x, x));
}

// The dtype of a function such as exp, which takes integers but cannot return them.
constexpr DType inexact_dtype(DType dtype) {
  return is_floating(dtype) || is_complex(dtype) ? dtype : DType::kFloat32;
}

// Otherwise Paddle makes every input of a complex kernel complex.
inline void input_is_real(const phi::KernelKey& key, phi::Kernel* kernel, int input) {
  kernel->InputAt(input).SetDataType(phi::dtype::ToReal(key.dtype()));
}

inline void output_is_real(const phi::KernelKey& key, phi::Kernel* kernel) {
  kernel->OutputAt(0).SetDataType(phi::dtype::ToReal(key.dtype()));
}

}  // namespace nvgpu
