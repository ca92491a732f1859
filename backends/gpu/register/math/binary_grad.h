#pragma once

#include "backends/gpu/register/elementwise.h"

namespace nvgpu {

// The signature that most gradients of elementwise ops of two inputs share.
template <auto op>
void binary_grad(Call& call, const Tensor& x, const Tensor& y, const Tensor& dout, Tensor* dx,
                 Tensor* dy) {
  op(call, view(x), view(y), view(dout), call.allocate_like_if_wanted(dx, dout),
     call.allocate_like_if_wanted(dy, dout));
}

}  // namespace nvgpu
