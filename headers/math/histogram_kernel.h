#pragma once

// Putting values into bins. Weights are added in double, in an order that varies between runs.

#include "headers/context.h"

namespace nvgpu::ops {

// How many elements of its row of `sequence` lie before each value; with `right`, equal ones too.
// A 1-d sequence serves every row. NaN is the largest value.
void searchsorted(Context& ctx, const View& sequence, const View& values, bool right,
                  const View& out);

void bincount(Context& ctx, const View& x, const OptionalView& weights, int64_t min_length,
              const LateOutput& out);

// Equal bins from `low` to `high` inclusive. If the two are equal, the data's range is used.
void histogram(Context& ctx, const View& x, const OptionalView& weights, double low, double high,
               bool density, const View& out);

}  // namespace nvgpu::ops
