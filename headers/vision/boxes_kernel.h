#pragma once

// Making boxes, and coding them relative to others. A box is its left, top, right and bottom.
// Outputs are dense.

#include <array>
#include <vector>

#include "headers/context.h"

namespace nvgpu {

// The same few boxes around each cell of a grid. Pairs have the width first.
struct PriorBoxes {
  std::vector<std::array<double, 2>> sizes;
  std::array<double, 2> step, image;
  double offset;  // of a box's centre in its cell
  bool clip;
};

namespace ops {

// `out` is [rows, columns, sizes, 4], in shares of the image.
void prior_box(Context& ctx, const PriorBoxes& priors, const View& out);

// All three inputs broadcast to `out`. With `in_pixels` a box includes its last row and column.
void encode_boxes(Context& ctx, const View& boxes, const View& priors, const View& variances,
                  bool in_pixels, const View& out);
void decode_boxes(Context& ctx, const View& codes, const View& priors, const View& variances,
                  bool in_pixels, const View& out);

}  // namespace ops
}  // namespace nvgpu
