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

namespace ops {

// Each is the other's gradient. `fold` adds up the patches that overlap.
void unfold(Context& ctx, const View& images, const SlidingWindow& window, const View& columns);
void fold(Context& ctx, const View& columns, const SlidingWindow& window, const View& images);

}  // namespace ops
}  // namespace nvgpu
