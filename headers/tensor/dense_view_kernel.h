#pragma once

// Views that Paddle describes by attributes, and their gradients.

#include "headers/context.h"

namespace nvgpu::ops {

// start:end:step along each of the axes, by Python's rules.
struct Slices {
  Dims axes, starts, ends, steps;
  Dims dropped;  // the axes that a single index picks from

  View operator()(View x) const;
};

// `dout` in `window`, which is a view of `dx`, and zero elsewhere.
void view_grad(Context& ctx, const View& dout, const View& window, const View& dx);

// The same for a window that may hold an element more than once. `dx` is dense.
void overlapping_view_grad(Context& ctx, const View& dout, const View& window, const View& dx);

}  // namespace nvgpu::ops
