#pragma once

// Tensors of independent values from one distribution. Outputs are dense, and the two parts of a
// complex number are drawn like two real ones.

#include "headers/context.h"
#include "headers/random_stream.h"

namespace nvgpu::ops {

// In [low, high), also after rounding to the output's dtype.
void uniform(Context& ctx, RandomStream random, double low, double high, const View& out);

// Each part of a complex number has the mean, and half the variance.
void gaussian(Context& ctx, RandomStream random, double mean, double deviation, const View& out);

void exponential(Context& ctx, RandomStream random, double rate, const View& out);

// Whole numbers in [low, high), in any real dtype.
void randint(Context& ctx, RandomStream random, int64_t low, int64_t high, const View& out);

}  // namespace nvgpu::ops
