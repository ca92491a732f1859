#pragma once

// The patches that a window sees as it slides over images [batch, channel, height, width], laid out
// as columns [batch, channel * taps, places].

#include "headers/context.h"

namespace nvgpu {

// Each has the height first, and then the width.
struct SlidingWindow {
  Dims taps, strides, dilations, padding_before, padding_after;

  // How many places it takes, down and across. Throws if it fits nowhere.
  Dims places(const Dims& images) const;
};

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

// Each is the other's gradient. `fold` adds up the patches that overlap.
void unfold(Context& ctx, const View& images, const SlidingWindow& window, const View& columns);
void fold(Context& ctx, const View& columns, const SlidingWindow& window, const View& images);

void deformable_conv(Context& ctx, const Deformation& conv, const View& out);
void deformable_conv_grad(Context& ctx, const Deformation& conv, const View& dout,
                          const DeformationGradients& gradients);

}  // namespace ops
}  // namespace nvgpu
