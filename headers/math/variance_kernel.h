#pragma once

#include "headers/context.h"

namespace nvgpu::ops {

// A reduction's `out` and `dout` have the rank of `x`, with size 1 along the reduced axes.

// The squared deviations of n elements are divided by n - correction, or by 0 if that is negative.
void variance(Context& ctx, const View& x, double correction, const View& out);
void variance_grad(Context& ctx, const View& x, const View& dout, double correction,
                   const View& dx);
void standard_deviation(Context& ctx, const View& x, double correction, const View& out);
void standard_deviation_grad(Context& ctx, const View& x, const View& dout, double correction,
                             const View& dx);

}  // namespace nvgpu::ops
