#pragma once

// Images or volumes [batch, channel, positions...], read at the points of a grid
// [batch, positions..., coordinate]. Coordinates come width first, and span [-1, 1].

#include "headers/context.h"

namespace nvgpu {

struct GridSampling {
  enum Padding { kZeros, kBorder, kReflection };

  bool nearest;
  Padding padding;
  // -1 and 1 are the centres of the outer pixels, and not their edges.
  bool align_corners;
};

namespace ops {

void grid_sample(Context& ctx, const View& x, const View& grid, GridSampling how, const View& out);
void grid_sample_grad(Context& ctx, const View& x, const View& grid, const View& dout,
                      GridSampling how, const OptionalView& dx, const OptionalView& dgrid);

// The points of a regular grid, each moved by its image's matrix. `grid` and `theta` are dense.
void affine_grid(Context& ctx, const View& theta, bool align_corners, const View& grid);
void affine_grid_grad(Context& ctx, const View& dgrid, bool align_corners, const View& dtheta);

}  // namespace ops
}  // namespace nvgpu
