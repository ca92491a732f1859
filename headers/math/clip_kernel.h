#pragma once

#include "headers/context.h"

namespace nvgpu::ops {

// A NaN stays. The gradient passes at the bounds too.
void clip(Context& ctx, const View& x, const Scalar& low, const Scalar& high, const View& out);
void clip_grad(Context& ctx, const View& x, const View& dout, const Scalar& low, const Scalar& high,
               const View& dx);

}  // namespace nvgpu::ops
