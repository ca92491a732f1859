#pragma once

// The largest and smallest elements of one tensor. For those of two, see extremum_kernel.h.

#include "headers/context.h"

namespace nvgpu::ops {

// A reduction's `out` and `dout` have the rank of `x`, with size 1 along the reduced axes.
// A NaN counts as both the largest and the smallest value. Reducing no elements is an error.

void max(Context& ctx, const View& x, const View& out);
void min(Context& ctx, const View& x, const View& out);

// Of all the whole numbers in `x`, or zeros if there are none. This waits for the device.
struct IntegerRange {
  int64_t least, greatest;
};
IntegerRange integer_range(Context& ctx, const View& x);

// The elements that equal the result share its gradient.
void min_max_grad(Context& ctx, const View& x, const View& out, const View& dout, const View& dx);

// The first position of the result, counted in row-major order over the reduced axes.
void argmax(Context& ctx, const View& x, const View& out);
void argmin(Context& ctx, const View& x, const View& out);

// The element at `index` along `axis`, which takes the whole gradient.
void min_max_at_index(Context& ctx, const View& x, const View& index, int axis, const View& out);
void min_max_with_index_grad(Context& ctx, const View& index, const View& dout, int axis,
                             const View& dx);

}  // namespace nvgpu::ops
