#pragma once

// Resizing views [batch, channel, positions...] with one to three axes of positions.

#include <vector>

#include "headers/context.h"

namespace nvgpu {

struct Interpolation {
  enum Filter { kNearest, kLinear, kCubic };

  Filter filter;
  // Widens the filter when shrinking, so that every input pixel counts.
  bool antialias;
  // Along each axis, output pixel o lies at input position (o + shift) * step - shift.
  std::vector<double> steps;
  double shift;
  // kNearest takes the closest pixel, and otherwise the one before that position.
  bool rounds;
};

namespace ops {

// Integer results are cut toward zero, or rounded and clamped if antialiased.
void interpolate(Context& ctx, const View& x, const Interpolation& how, const View& out);
// Uses no atomics, so it gives the same bits in every run.
void interpolate_grad(Context& ctx, const View& dout, const Interpolation& how, const View& dx);

}  // namespace ops
}  // namespace nvgpu
