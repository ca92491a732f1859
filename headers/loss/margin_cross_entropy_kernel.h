#pragma once

// The loss of ArcFace, CosFace and SphereFace.

#include "headers/context.h"

namespace nvgpu::ops {

// The label's cosine becomes cos(angle_factor * angle + angle_margin) - cosine_margin. Then all
// are multiplied by `scale`, and go into a cross entropy along the last axis.
struct Margins {
  double angle_factor, angle_margin, cosine_margin, scale;
};
void margin_cross_entropy(Context& ctx, const View& cosines, const View& label,
                          const Margins& margins, const View& softmax, const View& loss);
void margin_cross_entropy_grad(Context& ctx, const View& cosines, const View& label,
                               const View& softmax, const View& dloss, const Margins& margins,
                               const View& dcosines);

}  // namespace nvgpu::ops
