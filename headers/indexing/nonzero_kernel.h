#pragma once

#include "headers/context.h"

namespace nvgpu::ops {

// One row of coordinates for each element that is not zero. It waits unless their count is given.
void nonzero(Context& ctx, const View& x, const LateOutput& out, std::optional<int64_t> count = {});

// `x` and `mask` broadcast together.
void masked_select(Context& ctx, const View& x, const View& mask, const LateOutput& out);
void masked_select_grad(Context& ctx, const View& mask, const View& dout, const View& dx);

}  // namespace nvgpu::ops
