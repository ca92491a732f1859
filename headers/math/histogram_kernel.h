#pragma once

// Putting values into bins. Weights are added in double, in an order that varies between runs.

#include "headers/context.h"

namespace nvgpu::ops {

void bincount(Context& ctx, const View& x, const OptionalView& weights, int64_t min_length,
              const LateOutput& out);

// Equal bins from `low` to `high` inclusive. If the two are equal, the data's range is used.
void histogram(Context& ctx, const View& x, const OptionalView& weights, double low, double high,
               bool density, const View& out);

}  // namespace nvgpu::ops
