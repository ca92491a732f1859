#pragma once

#include "headers/context.h"

namespace nvgpu::ops {

// `weight` is divided by its largest singular value, as estimated by power iteration from `u` and
// `v`, with `axis` as the rows and all others as the columns. The gradient takes them as constant.
struct PowerIteration {
  View u, v;
  int axis, steps;
  double epsilon;
};
void spectral_norm(Context& ctx, const View& weight, const PowerIteration& iteration,
                   const View& out);
void spectral_norm_grad(Context& ctx, const View& weight, const PowerIteration& iteration,
                        const View& dout, const View& dweight);

}  // namespace nvgpu::ops
