#pragma once

#include "headers/context.h"

namespace nvgpu::ops {

// For complex `x`, `out` and `dout` are real.
void abs(Context& ctx, const View& x, const View& out);
void abs_grad(Context& ctx, const View& x, const View& dout, const View& dx);

// x / |x|, and 0 at 0.
void sign(Context& ctx, const View& x, const View& out);

}  // namespace nvgpu::ops
