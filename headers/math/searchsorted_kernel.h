#pragma once

#include "headers/context.h"

namespace nvgpu::ops {

// How many elements of its row of `sequence` lie before each value; with `right`, equal ones too.
// A 1-d sequence serves every row. NaN is the largest value.
void searchsorted(Context& ctx, const View& sequence, const View& values, bool right,
                  const View& out);

}  // namespace nvgpu::ops
