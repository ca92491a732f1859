#pragma once

// Rescaling the parts of a tensor by their norms.

#include "headers/context.h"

namespace nvgpu::ops {

// out = x / norm, where norm = sqrt(sum(x^2) + epsilon) along `axis`.
void l2_normalize(Context& ctx, const View& x, int axis, double epsilon, const View& out,
                  const OptionalView& norm);
void l2_normalize_grad(Context& ctx, const View& x, const View& dout, int axis, double epsilon,
                       const View& dx);

// Scales down each part of `x` whose norm is above `max_norm`. There is one part for each element
// of `norm_shape`, which broadcasts to `x`.
void renorm(Context& ctx, const View& x, const Dims& norm_shape, double p, double max_norm,
            const View& out);
void renorm_grad(Context& ctx, const View& x, const View& dout, const Dims& norm_shape, double p,
                 double max_norm, const View& dx);

}  // namespace nvgpu::ops
