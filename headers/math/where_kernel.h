#pragma once

#include "headers/context.h"

namespace nvgpu::ops {

// Inputs broadcast to `out`, and gradients are summed back to their input's shape.

void where(Context& ctx, const View& condition, const View& x, const View& y, const View& out);
void where_grad(Context& ctx, const View& condition, const View& dout, const OptionalView& dx,
                const OptionalView& dy);

// `x` where the condition holds, and zero elsewhere.
void keep_where(Context& ctx, const View& condition, const View& x, const View& out);

// Its gradient is that of `where`.
void masked_fill(Context& ctx, const View& x, const View& mask, const View& value, const View& out);

}  // namespace nvgpu::ops
