#pragma once

// The larger or smaller of two tensors, element by element.

#include "headers/context.h"

namespace nvgpu::ops {

// Inputs broadcast to `out`, and gradients are summed back to their input's shape.

// A NaN wins, and equal inputs share the gradient.
void maximum(Context& ctx, const View& x, const View& y, const View& out);
void minimum(Context& ctx, const View& x, const View& y, const View& out);
void maximum_grad(Context& ctx, const View& x, const View& y, const View& dout,
                  const OptionalView& dx, const OptionalView& dy);
void minimum_grad(Context& ctx, const View& x, const View& y, const View& dout,
                  const OptionalView& dx, const OptionalView& dy);

// A NaN loses, and of equal inputs `x` takes the gradient.
void fmax(Context& ctx, const View& x, const View& y, const View& out);
void fmin(Context& ctx, const View& x, const View& y, const View& out);
void fmax_grad(Context& ctx, const View& x, const View& y, const View& dout, const OptionalView& dx,
               const OptionalView& dy);
void fmin_grad(Context& ctx, const View& x, const View& y, const View& dout, const OptionalView& dx,
               const OptionalView& dy);

}  // namespace nvgpu::ops
