#pragma once

#include "headers/context.h"

namespace nvgpu::ops {

// All but `values` may be null.
struct UniqueOutputs {
  const LateOutput* values;
  const LateOutput* first_positions;
  const LateOutput* inverse;  // for each input, which of the values it is
  const LateOutput* counts;
};

// The distinct slices along `axis`, in lexicographic order. No NaN equals another.
void unique(Context& ctx, const View& x, int axis, const UniqueOutputs& outputs);

// The first slice of each run of equal ones.
void unique_consecutive(Context& ctx, const View& x, int axis, const UniqueOutputs& outputs);

}  // namespace nvgpu::ops
