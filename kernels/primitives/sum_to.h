#pragma once

#include "headers/context.h"

namespace nvgpu {

// Sums `source` over the axes along which `target` broadcasts to it: the gradient of a broadcast.
// The dtypes may differ; the sum is taken in the compute type of the target's.
void sum_to(Context& ctx, const View& source, const View& target);

// Where to put a gradient of `shape` so that sum_to(ctx, result, target) completes it: the target
// itself if nothing was broadcast, and scratch memory otherwise.
View unreduced(Context& ctx, const View& target, const Dims& shape);

// The same for a * b, which is never stored. All three have one floating-point dtype.
void sum_products_to(Context& ctx, const View& a, const View& b, const View& target);

}  // namespace nvgpu
