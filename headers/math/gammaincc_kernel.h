#pragma once

#include "headers/context.h"

namespace nvgpu::ops {

// Q(a, x), the regularised upper incomplete gamma function. The inputs broadcast.
//
// Paddle has no op for the lower one, P, and 1 - Q loses a small result. So two negative arguments,
// for which Q has no meaning, give -P(-a, -x). That has no gradient.
void gammaincc(Context& ctx, const View& a, const View& x, const View& out);
void gammaincc_grad(Context& ctx, const View& a, const View& x, const View& dout, const View& dx);

}  // namespace nvgpu::ops
