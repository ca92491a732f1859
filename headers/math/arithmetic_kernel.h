#pragma once

#include <vector>

#include "headers/context.h"

namespace nvgpu::ops {

// Inputs broadcast to `out`, and gradients are summed back to their input's shape.

void add(Context& ctx, const View& x, const View& y, const View& out);
void subtract(Context& ctx, const View& x, const View& y, const View& out);
void multiply(Context& ctx, const View& x, const View& y, const View& out);
void divide(Context& ctx, const View& x, const View& y, const View& out);

// Half types are rounded once, at the end.
void add_n(Context& ctx, const std::vector<View>& terms, const View& out);

void add_grad(Context& ctx, const View& dout, const OptionalView& dx, const OptionalView& dy);
void subtract_grad(Context& ctx, const View& dout, const OptionalView& dx, const OptionalView& dy);
void multiply_grad(Context& ctx, const View& x, const View& y, const View& dout,
                   const OptionalView& dx, const OptionalView& dy);
void divide_grad(Context& ctx, const View& y, const View& out, const View& dout,
                 const OptionalView& dx, const OptionalView& dy);

void scale(Context& ctx, const View& x, const Scalar& scale, const Scalar& bias,
           bool bias_after_scale, const View& out);
void div_scale(Context& ctx, const View& x, const Scalar& divisor, const View& out);

}  // namespace nvgpu::ops
