#pragma once

#include "headers/context.h"

namespace nvgpu::ops {

// log(x / (1 - x)), with x first clamped to [eps, 1 - eps] unless eps is 0.
void logit(Context& ctx, const View& x, double eps, const View& out);
void logit_grad(Context& ctx, const View& x, const View& dout, double eps, const View& dx);

}  // namespace nvgpu::ops
