#pragma once

#include "headers/context.h"

namespace nvgpu::ops {

// x + weight (y - x), which is exactly `x` at 0 and exactly `y` at 1. All three broadcast to `out`.
void lerp(Context& ctx, const View& x, const View& y, const View& weight, const View& out);
void lerp_grad(Context& ctx, const View& weight, const View& dout, const OptionalView& dx,
               const OptionalView& dy);

}  // namespace nvgpu::ops
