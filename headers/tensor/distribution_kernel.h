#pragma once

// Random values whose distribution differs from element to element, or that take several tries to
// draw. A parameter that makes no sense gives NaN, since raising would mean waiting for the device.

#include "headers/context.h"
#include "headers/random_stream.h"

namespace nvgpu::ops {

void bernoulli(Context& ctx, RandomStream random, const View& probability, const View& out);
void poisson(Context& ctx, RandomStream random, const View& rate, const View& out);

// `out` is int64, which has no NaN: the count is at least 0 and the probability is clipped.
void binomial(Context& ctx, RandomStream random, const View& count, const View& probability,
              const View& out);

// Never less than the smallest normal number of its dtype.
void standard_gamma(Context& ctx, RandomStream random, const View& shape, const View& out);

// Along the last axis.
void dirichlet(Context& ctx, RandomStream random, const View& concentration, const View& out);

// A normal distribution without what lies outside [low, high].
void truncated_gaussian(Context& ctx, RandomStream random, double mean, double deviation,
                        double low, double high, const View& out);

}  // namespace nvgpu::ops
