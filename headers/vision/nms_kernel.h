#pragma once

// Non-maximum suppression. A shape is a box's left, top, right and bottom, or the x and y of each
// corner of a polygon. Every op here waits for the device, since its results' sizes are in the
// data.

#include "headers/context.h"

namespace nvgpu {

// Best first, a shape is dropped if it overlaps one that was kept by more than the threshold.
struct Suppression {
  float threshold;
  bool in_pixels = false;        // a box includes its last row and column
  float decay = 1;               // multiplies a threshold above 0.5 whenever a shape is kept
  bool drops_flat_twins = true;  // boxes that touch and have no area overlap by 0 / 0
  int64_t most_kept = INT64_MAX;
};

// Instead of being dropped, a shape has its score lowered by its overlaps.
struct ScoreDecay {
  bool in_pixels, gaussian;
  float sharpness;    // of the Gaussian
  float least_score;  // to be exceeded afterwards
};

struct Candidates {
  View shapes;  // [image, class or 1, shape, coordinates]
  View scores;  // [image, class, shape]
  float least_score;
  int background;                          // a class to leave out
  int64_t most_per_class, most_per_image;  // before and after suppression; negative for no limit
};

struct Detections {
  const LateOutput& rows;     // [detection, 2 + coordinates]: class, score and shape
  const LateOutput* indices;  // [detection, 1], int32: which of the shapes it is
  OptionalView counts;        // [image], int32
};

namespace ops {

// The positions of the boxes that are kept.
void nms(Context& ctx, const View& boxes, float threshold, const LateOutput& out);

// An image's detections come by class, and then best first.
void multiclass_nms(Context& ctx, const Candidates& candidates, const Suppression& how,
                    const Detections& out);
// The candidates are one image long, and `counts` says how many of them each real image has. Every
// class has its own shapes, and its detections keep their order.
void multiclass_nms(Context& ctx, const Candidates& candidates, const View& counts,
                    const Suppression& how, const Detections& out);

// An image's detections come best first.
void matrix_nms(Context& ctx, const Candidates& candidates, const ScoreDecay& how,
                const Detections& out);

}  // namespace ops
}  // namespace nvgpu
