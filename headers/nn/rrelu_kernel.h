#pragma once

// The leaky ReLU with random slopes.

#include "headers/context.h"
#include "headers/random_stream.h"

namespace nvgpu::ops {

// Multiplies each negative element by a slope from [lower, upper]. `slopes` is 1 at the others.
void rrelu(Context& ctx, RandomStream random, const View& x, double lower, double upper,
           const View& out, const View& slopes);
void rrelu_grad(Context& ctx, const View& slopes, const View& dout, const View& dx);

}  // namespace nvgpu::ops
