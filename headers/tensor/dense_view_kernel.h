#pragma once

// The gradients of views. Their forward passes are plain copies.

#include "headers/context.h"

namespace nvgpu::ops {

// `dout` in `window`, which is a view of `dx`, and zero elsewhere.
void view_grad(Context& ctx, const View& dout, const View& window, const View& dx);

// Where a tensor lies in its block of memory, in elements.
struct Placement {
  int64_t offset;
  Dims strides;
};

// For a view that may hold an element of its input more than once, or reach beyond that input.
void as_strided_grad(Context& ctx, const View& dout, const Placement& of_out, const Placement& of_x,
                     const View& dx);

void tensor_unfold_grad(Context& ctx, const View& dout, int axis, int64_t step, const View& dx);

}  // namespace nvgpu::ops
