#pragma once

// Fake quantisation: values move to a grid of steps, but keep their floating-point type. A scale is
// the magnitude that the last step stands for, and scales broadcast to their tensor.

#include "headers/context.h"

namespace nvgpu {

struct Grid {
  // On either side of zero. 448 and 57344 stand for the numbers of the two float8 types.
  int steps;
  // Then halves round away from zero. Otherwise they go to the even step, and there is one more
  // below.
  bool clips_first;
  // Whether the result is the step's value, and not its number.
  bool scales_back;
};

namespace ops {

// The largest magnitudes, over the axes along which `out` broadcasts to `x`.
void peaks(Context& ctx, const View& x, const View& out);

void snap_to_grid(Context& ctx, const View& x, const View& scales, const Grid& grid,
                  const View& out);
// x * scales / steps
void scale_back(Context& ctx, const View& x, const View& scales, double steps, const View& out);

// Each has one element. The scale is a decaying total of peaks over the like total of ones.
struct MovingAverage {
  View total, count;
};
void average_peaks(Context& ctx, const View& x, double rate, const MovingAverage& before,
                   const MovingAverage& after, const View& scale);

// The largest of the peaks in `window`, which gains that of `x` at position step % length.
void largest_recent_peak(Context& ctx, const View& x, const View& last_scale, const View& step,
                         const View& window, const View& scale);

}  // namespace ops
}  // namespace nvgpu
