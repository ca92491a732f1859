#include "backends/gpu/register/vision/detection.h"
#include "headers/vision/yolo_kernel.h"
#include "paddle/phi/kernels/yolo_box_kernel.h"
#include "paddle/phi/kernels/yolo_loss_grad_kernel.h"
#include "paddle/phi/kernels/yolo_loss_kernel.h"

namespace nvgpu {
namespace {

using Ints = const std::vector<int>&;

// [batch, anchor, row, column]
Dims predictions_in(const Tensor& x, int64_t anchors, int classes, bool has_iou) {
  const Dims shape = shape_of(x);
  require(shape.size() == 4 && classes > 0 && shape[1] == anchors * (5 + has_iou + classes),
          "x of shape ", shape, " does not predict ", anchors, " anchors and ", classes,
          " classes");
  return shape.with(1, anchors);
}

void YoloBox(Call& call, const Tensor& x, const Tensor& image_sizes, Ints anchors, int classes,
             float least_confidence, int stride, bool clip, float spread, bool has_iou,
             float iou_weight, Tensor* boxes, Tensor* scores) {
  const Dims predictions = predictions_in(x, anchors.size() / 2, classes, has_iou);
  const int64_t batch = predictions[0], count = predictions.range(1, 4).product();
  require(shape_of(image_sizes) == Dims{batch, 2}, "img_size of shape ", shape_of(image_sizes),
          " does not fit a batch of ", batch);
  const DType dtype = dtype_of(x.dtype());
  ops::yolo_box(call, view(x), view(image_sizes), {anchors, classes, stride, spread},
                {least_confidence, clip, has_iou ? std::optional(iou_weight) : std::nullopt},
                call.allocate(boxes, {batch, count, 4}, dtype),
                call.allocate(scores, {batch, count, classes}, dtype));
}

void YoloLoss(Call& call, const Tensor& x, const Tensor& boxes, const Tensor& labels,
              const OptionalTensor& weights, Ints anchors, Ints own_anchors, int classes,
              float ignored_overlap, int stride, bool smooths_labels, float spread, Tensor* loss,
              Tensor* objectness, Tensor* matches) {
  const Dims predictions = predictions_in(x, own_anchors.size(), classes, false);
  require_boxes("gt_box", shape_of(boxes), 3);
  const Dims each_box{predictions[0], boxes.dims()[1]};
  require(boxes.dims()[0] == predictions[0] && shape_of(labels) == each_box &&
              (!weights || shape_of(*weights) == each_box),
          "gt_box, gt_label and gt_score must all start with shape ", each_box);
  for (int anchor : own_anchors) {
    require(anchor >= 0 && anchor < static_cast<int>(anchors.size() / 2),
            "anchor_mask names anchor ", anchor, " of ", anchors.size() / 2);
  }
  const DType dtype = dtype_of(x.dtype());
  ops::yolo_loss(
      call, view(x), {anchors, classes, stride, spread},
      {view(boxes), view(labels), view(weights), own_anchors, ignored_overlap, smooths_labels},
      call.allocate_or_scratch(loss, {predictions[0]}, dtype),
      call.allocate_or_scratch(objectness, predictions, dtype),
      call.allocate_or_scratch(matches, each_box, DType::kInt32));
}

// The truth gets no gradient.
void YoloLossGrad(Call& call, const Tensor& x, const Tensor& boxes, const Tensor& labels,
                  const OptionalTensor& weights, const Tensor&, const Tensor&, const Tensor& dloss,
                  Ints anchors, Ints own_anchors, int classes, float ignored_overlap, int stride,
                  bool smooths_labels, float spread, Tensor* dx, Tensor*, Tensor*, Tensor*) {
  if (!dx) return;
  ops::yolo_loss_grad(
      call, view(x), {anchors, classes, stride, spread},
      {view(boxes), view(labels), view(weights), own_anchors, ignored_overlap, smooths_labels},
      view(dloss), call.allocate(dx, shape_of(x)));
}

}  // namespace
}  // namespace nvgpu

NVGPU_KERNEL(yolo_box, YoloBox, kFloats) {}
NVGPU_KERNEL(yolo_loss, YoloLoss, kFloats) {
  kernel->OutputAt(2).SetDataType(phi::DataType::INT32);
}
NVGPU_KERNEL(yolo_loss_grad, YoloLossGrad, kFloats) {}
