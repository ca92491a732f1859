#pragma once

// The regions that a two-stage detector looks at again. Both ops wait for the device, since their
// results' sizes are in the data. With `in_pixels` a box includes its last row and column.

#include <vector>

#include "headers/vision/nms_kernel.h"

namespace nvgpu {

struct ProposalNetwork {
  View scores;              // [image, anchor, row, column]
  View deltas;              // [image, anchor * 4, row, column]
  View image_sizes;         // [image, 2 or more], height first
  View anchors, variances;  // [row * column * anchor, 4]
  int64_t most_candidates;  // no limit unless positive
  float least_side;
  Suppression suppression;  // none unless its threshold is positive
};

// A box of side `reference_side` goes to `reference_level`, and one twice as large to the next.
struct Pyramid {
  int first_level, last_level, reference_level, reference_side;
  bool in_pixels;
};

namespace ops {

// An image with no proposal gets one box of zeros. `counts` is int32.
void generate_proposals(Context& ctx, const ProposalNetwork& network, const LateOutput& boxes,
                        const LateOutput& scores, const View& counts);

// `level_counts` is [level, image]. `restore` gets each box's place among the levels' boxes joined.
// Both are dense int32.
void distribute_proposals(Context& ctx, const View& boxes, const View& counts,
                          const Pyramid& pyramid, const std::vector<const LateOutput*>& levels,
                          const View& level_counts, const View& restore);

}  // namespace ops
}  // namespace nvgpu
