#pragma once

#include "headers/context.h"

namespace nvgpu::ops {

// A reduction's `out` and `dout` have the rank of `x`, with size 1 along the reduced axes.

void logsumexp(Context& ctx, const View& x, const View& out);
void logsumexp_grad(Context& ctx, const View& x, const View& out, const View& dout, const View& dx);

}  // namespace nvgpu::ops
