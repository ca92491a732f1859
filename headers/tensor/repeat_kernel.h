#pragma once

// Ops that make copies of elements. The gradient of each sums those of the copies.

#include "headers/context.h"

namespace nvgpu::ops {

// Whole copies of `x`, side by side until `out` is full.
void tile(Context& ctx, const View& x, const View& out);
void tile_grad(Context& ctx, const View& dout, const View& dx);

// Each slice along the axis, the same number of times in a row.
void repeat_interleave(Context& ctx, const View& x, int axis, const View& out);
void repeat_interleave_grad(Context& ctx, const View& dout, int axis, const View& dx);

// The same with a count for each slice. The forward op waits for the device.
void repeat_by_counts(Context& ctx, const View& x, const View& counts, int axis,
                      const LateOutput& out);
void repeat_by_counts_grad(Context& ctx, const View& dout, const View& counts, int axis,
                           const View& dx);

}  // namespace nvgpu::ops
