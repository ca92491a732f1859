#pragma once

#include "headers/context.h"

namespace nvgpu::ops {

// Q(a, x), the regularised upper incomplete gamma function. The inputs broadcast.
void gammaincc(Context& ctx, const View& a, const View& x, const View& out);
void gammaincc_grad(Context& ctx, const View& a, const View& x, const View& dout, const View& dx);

}  // namespace nvgpu::ops
