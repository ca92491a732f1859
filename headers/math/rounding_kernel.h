#pragma once

#include "headers/context.h"

namespace nvgpu::ops {

// Integers come back unchanged. Ties go to the even neighbour.

void floor(Context& ctx, const View& x, const View& out);
void ceil(Context& ctx, const View& x, const View& out);
void trunc(Context& ctx, const View& x, const View& out);
void rint(Context& ctx, const View& x, const View& out);
void round(Context& ctx, const View& x, int decimals, const View& out);

// The gradient of each of those.
void step_grad(Context& ctx, const View& dx);

// The neighbour of `x` in its own dtype, on the side of `y`. Both broadcast to `out`.
void nextafter(Context& ctx, const View& x, const View& y, const View& out);

}  // namespace nvgpu::ops
