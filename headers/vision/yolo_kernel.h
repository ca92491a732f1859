#pragma once

// YOLOv3's head. For each anchor, `x` [batch, channels, rows, columns] has the logits of a box's
// x, y, width and height, of there being an object, and of each class. Outputs are dense.

#include <vector>

#include "headers/context.h"

namespace nvgpu {

struct YoloHead {
  std::vector<int> anchors;  // widths and heights in turn, in pixels of the network's input
  int classes;
  int stride;    // those pixels in a cell
  float spread;  // how many cells a box's centre can range over
};

struct YoloDecoding {
  float least_confidence;  // boxes below it, and their scores, are zeros
  bool clip;
  // If set, `x` starts with a predicted IoU for each anchor, of this weight in the confidence.
  std::optional<float> iou_weight;
};

struct YoloTruth {
  View boxes;  // [batch, box, 4]: centre and size in shares of the image; no size means no box
  View labels;
  OptionalView weights;
  std::vector<int> own_anchors;  // those of the head's that `x` predicts
  float ignored_overlap;         // a prediction that overlaps a true box more is not punished
  bool smooths_labels;
};

namespace ops {

// `image_sizes` is [batch, 2], height first.
void yolo_box(Context& ctx, const View& x, const View& image_sizes, const YoloHead& head,
              const YoloDecoding& how, const View& boxes, const View& scores);

// `objectness` gets each prediction's weight as an object, or -1 if it is ignored. `matches` gets
// the anchor of `x` that each true box fits best, or -1 if that is in another head.
void yolo_loss(Context& ctx, const View& x, const YoloHead& head, const YoloTruth& truth,
               const View& loss, const View& objectness, const View& matches);
void yolo_loss_grad(Context& ctx, const View& x, const YoloHead& head, const YoloTruth& truth,
                    const View& dloss, const View& dx);

}  // namespace ops
}  // namespace nvgpu
