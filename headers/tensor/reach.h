#pragma once

#include "headers/dims.h"

namespace nvgpu {

// The lowest and the highest offset at which a shape that is not empty has an element.
struct Reach {
  int64_t low, high;

  Reach(const Dims& shape, const Dims& strides, int64_t offset = 0) : low(offset), high(offset) {
    for (int axis = 0; axis < shape.size(); ++axis) {
      (strides[axis] < 0 ? low : high) += (shape[axis] - 1) * strides[axis];
    }
  }
};

}  // namespace nvgpu
