#pragma once

#include "headers/context.h"

namespace nvgpu::ops {

// The outputs may be shorter than `x` along the axis, which makes this a top-k.
void argsort(Context& ctx, const View& x, int axis, bool descending, const View& out,
             const View& indices);

// The gradient of every op that picks distinct elements of each row.
void argsort_grad(Context& ctx, const View& indices, const View& dout, int axis, const View& dx);

}  // namespace nvgpu::ops
