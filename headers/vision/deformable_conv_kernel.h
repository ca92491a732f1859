#pragma once

#include "headers/vision/patches_kernel.h"

namespace nvgpu {

// A convolution whose taps each move by a learnt offset. All views are dense.
struct Deformation {
  SlidingWindow window;
  int64_t groups, offset_groups;
  View x, weight;
  View offsets;       // [batch, offset_groups * taps * 2, places...], down and then across
  OptionalView mask;  // [batch, offset_groups * taps, places...], a factor for each tap
};

struct DeformationGradients {
  OptionalView x, weight, offsets, mask;
};

namespace ops {

void deformable_conv(Context& ctx, const Deformation& conv, const View& out);
void deformable_conv_grad(Context& ctx, const Deformation& conv, const View& dout,
                          const DeformationGradients& gradients);

}  // namespace ops
}  // namespace nvgpu
