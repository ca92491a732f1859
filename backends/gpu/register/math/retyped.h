#pragma once

// Elementwise kernels whose result has another dtype than their input.

#include "backends/gpu/register/elementwise.h"
#include "paddle/phi/common/type_traits.h"

namespace nvgpu {

// Paddle leaves it to the kernel to give `out` its dtype.
inline View allocate_as(Call& call, Tensor* out, DType dtype, const Tensor& model) {
  return call.allocate_like(out, model, shape_of(*out), dtype);
}

template <auto op, DType (*result_dtype)(DType)>
void retyping_unary(Call& call, const Tensor& x, Tensor* out) {
  const View input = view(x);
  op(call, input, allocate_as(call, out, result_dtype(input.dtype), x));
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
