#pragma once

// The signatures that most elementwise kernels share. With these an op registers in two lines:
//
//   constexpr auto LeakyRelu = unary<ops::leaky_relu, double>;
//   NVGPU_VIEW_KERNEL(leaky_relu, LeakyRelu, kFloats) {}

#include "backends/gpu/register/kernel.h"

namespace nvgpu {

template <class T>
const T& attribute(const T& value) {
  return value;
}
inline Scalar attribute(const phi::Scalar& value) { return scalar(value); }

// The input whose memory order an output of its shape should take.
inline const Tensor& layout_model(const Tensor& x, const Tensor& y, const Tensor* out) {
  return x.dims() == out->dims() ? x : y;
}

template <auto op, class... Attributes>
void unary(Call& call, const Tensor& x, Attributes... attributes, Tensor* out) {
  const View input = view(x);  // first, since in place `out` may be `x` itself
  op(call, input, attribute(attributes)..., call.allocate_like(out, x));
}

// Also the gradient of a unary op, which takes x or out, and then dout.
template <auto op, class... Attributes>
void binary(Call& call, const Tensor& x, const Tensor& y, Attributes... attributes, Tensor* out) {
  const View first = view(x), second = view(y);
  op(call, first, second, attribute(attributes)...,
     call.allocate_like(out, layout_model(x, y, out)));
}

}  // namespace nvgpu
