#pragma once

#include "headers/context.h"

namespace nvgpu::ops {

void full(Context& ctx, const Scalar& value, const View& out);

// Broadcasts and converts as needed. The views may overlap.
void assign(Context& ctx, const View& x, const View& out);

// Sums `dout` over the axes along which `dx` was broadcast.
void expand_grad(Context& ctx, const View& dout, const View& dx);

}  // namespace nvgpu::ops
