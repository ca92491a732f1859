#pragma once

// The right-hand side of x[...] = values broadcasts, and may also have leading 1s to spare.

#include "headers/view.h"

namespace nvgpu {

inline View without_extra_ones(View values, int rank) {
  while (values.rank() > rank && values.shape[0] == 1) values = values.select(0, 0);
  return values;
}

inline View as_assigned_to(const View& values, const Dims& target) {
  return without_extra_ones(values, target.size()).broadcast_to(target);
}

}  // namespace nvgpu
