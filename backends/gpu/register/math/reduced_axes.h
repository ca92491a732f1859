#pragma once

// The ways in which Paddle names the axes of a reduction.

#include "backends/gpu/register/reduction.h"

namespace nvgpu {

using AxisList = std::vector<int64_t>;

// With `reduce_all`, Paddle may still pass some axes, which then mean nothing.
template <class Axes>
Dims reduced_axes(const Axes& axes, bool reduce_all) {
  return reduce_all ? Dims{} : dims(axes);
}

inline Dims one_or_all(int64_t axis, bool reduce_all) { return reduce_all ? Dims{} : Dims{axis}; }

}  // namespace nvgpu
