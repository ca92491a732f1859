#pragma once

#include "headers/context.h"
#include "headers/random_stream.h"

namespace nvgpu::ops {

// Zeroes each element with probability `rate`, and multiplies the others by `scale`. `mask` is
// uint8, and 1 where kept. Both outputs are dense.
void dropout(Context& ctx, RandomStream random, const View& x, double rate, double scale,
             const View& out, const View& mask);

// The same mask by itself.
void dropout_mask(Context& ctx, RandomStream random, double rate, const View& mask);

// x * scale where `mask` is set or is absent, and 0 elsewhere: the gradient, and inference.
void scale_kept(Context& ctx, const View& x, const OptionalView& mask, double scale,
                const View& out);

}  // namespace nvgpu::ops
