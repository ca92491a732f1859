#pragma once

#include <algorithm>

#include "backends/gpu/register/kernel.h"
#include "headers/vision/patches_kernel.h"

namespace nvgpu {

using Ints = const std::vector<int>&;

// `paddings` has the top and left, and then the bottom and right if those differ.
inline SlidingWindow window_of(const Dims& taps, Ints strides, Ints paddings, Ints dilations) {
  const Dims sides = dims(paddings);
  require(taps.size() == 2 && strides.size() == 2 && dilations.size() == 2 &&
              (sides.size() == 2 || sides.size() == 4) &&
              *std::min_element(sides.begin(), sides.end()) >= 0,
          "kernel sizes ", taps, ", strides ", dims(strides), ", paddings ", sides,
          " and dilations ", dims(dilations), " are not those of a window on an image");
  return {taps, dims(strides), dims(dilations), sides.range(0, 2),
          sides.range(sides.size() - 2, sides.size())};
}

}  // namespace nvgpu
