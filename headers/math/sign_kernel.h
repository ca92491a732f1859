#pragma once

#include "headers/context.h"

namespace nvgpu::ops {

// For complex `x`, `out` and `dout` are real.
void abs(Context& ctx, const View& x, const View& out);
void abs_grad(Context& ctx, const View& x, const View& dout, const View& dx);

// x / |x|, and 0 at 0.
void sign(Context& ctx, const View& x, const View& out);

// The inputs of these broadcast to `out`, and gradients are summed back to their input's shape.

// The size of `x` with the sign of `y`.
void copysign(Context& ctx, const View& x, const View& y, const View& out);
void copysign_grad(Context& ctx, const View& x, const View& y, const View& dout,
                   const OptionalView& dx, const OptionalView& dy);

// 1 where `x` is positive, `y` where it is zero, and 0 elsewhere, even at a NaN.
void heaviside(Context& ctx, const View& x, const View& y, const View& out);
void heaviside_grad(Context& ctx, const View& x, const View& y, const View& dout,
                    const OptionalView& dx, const OptionalView& dy);

}  // namespace nvgpu::ops
