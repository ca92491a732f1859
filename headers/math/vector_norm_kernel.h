#pragma once

#include "headers/context.h"

namespace nvgpu::ops {

// A reduction's `out` and `dout` have the rank of `x`, with size 1 along the reduced axes.
// For `x` of a half type, `out` may be float32.
// The norm of no elements is 0, and so is the gradient of an element that is 0.

// With p = 0 it counts the elements that are not zero. With an infinite p, each of the elements
// that tie gets the whole gradient.
void p_norm(Context& ctx, const View& x, double p, const View& out);
void p_norm_grad(Context& ctx, const View& x, const View& out, const View& dout, double p,
                 const View& dx);
void l1_norm_grad(Context& ctx, const View& x, const View& dout, const View& dx);

// The 2-norm, also of complex numbers.
void frobenius_norm(Context& ctx, const View& x, const View& out);
void frobenius_norm_grad(Context& ctx, const View& x, const View& out, const View& dout,
                         const View& dx);

void squared_l2_norm(Context& ctx, const View& x, const View& out);
void squared_l2_norm_grad(Context& ctx, const View& x, const View& dout, const View& dx);

// The norm of x - y, which broadcast together. `out` and `dout` are 0-d.
void dist(Context& ctx, const View& x, const View& y, double p, const View& out);
void dist_grad(Context& ctx, const View& x, const View& y, const View& dout, double p,
               const OptionalView& dx, const OptionalView& dy);

}  // namespace nvgpu::ops
