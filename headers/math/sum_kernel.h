#pragma once

#include "headers/context.h"

namespace nvgpu::ops {

// A reduction's `out` and `dout` have the rank of `x`, with size 1 along the reduced axes.

void sum(Context& ctx, const View& x, const View& out);
void sum_grad(Context& ctx, const View& dout, const View& dx);
void nansum(Context& ctx, const View& x, const View& out);
void nansum_grad(Context& ctx, const View& x, const View& dout, const View& dx);
void mean(Context& ctx, const View& x, const View& out);
void mean_grad(Context& ctx, const View& dout, const View& dx);
void all(Context& ctx, const View& x, const View& out);
void any(Context& ctx, const View& x, const View& out);

}  // namespace nvgpu::ops
