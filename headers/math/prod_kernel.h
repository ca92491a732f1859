#pragma once

#include "headers/context.h"

namespace nvgpu::ops {

// A reduction's `out` and `dout` have the rank of `x`, with size 1 along the reduced axes.

void prod(Context& ctx, const View& x, const View& out);
// Right also where `x` holds zeros or infinities, and where its product is out of range.
void prod_grad(Context& ctx, const View& x, const View& dout, const View& dx);

}  // namespace nvgpu::ops
