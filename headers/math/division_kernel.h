#pragma once

#include "headers/context.h"

namespace nvgpu::ops {

// Inputs broadcast to `out`. An integer divided by zero gives 0, and so does its remainder.

void trunc_divide(Context& ctx, const View& x, const View& y, const View& out);

// Python's // and %. A complex remainder is that left by the nearest whole quotient.
void floor_divide(Context& ctx, const View& x, const View& y, const View& out);
void remainder(Context& ctx, const View& x, const View& y, const View& out);
void remainder_grad(Context& ctx, const View& x, const View& y, const View& dout,
                    const OptionalView& dx, const OptionalView& dy);

}  // namespace nvgpu::ops
