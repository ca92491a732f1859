#include "backends/gpu/register/vision/detection.h"
#include "headers/vision/nms_kernel.h"
#include "paddle/phi/kernels/matrix_nms_kernel.h"
#include "paddle/phi/kernels/multiclass_nms3_kernel.h"
#include "paddle/phi/kernels/nms_kernel.h"

namespace nvgpu {
namespace {

void NMS(Call& call, const Tensor& boxes, float threshold, Tensor* out) {
  require_boxes("boxes", shape_of(boxes), 2);
  ops::nms(call, view(boxes), threshold, LateTyped(call, out, DType::kInt64));
}

// Scores [image, class, shape] go with shapes that all classes share. Scores [shape, class] go with
// shapes [shape, class, coordinates], for all images together.
Candidates candidates_of(const Tensor& given_shapes, const Tensor& given_scores, float least_score,
                         int background, int most_per_class, int most_per_image) {
  const View shapes = view(given_shapes), scores = view(given_scores);
  const bool shared = scores.rank() == 3;
  require(shapes.rank() == 3 && shapes.shape[2] >= 4 && shapes.shape[2] % 2 == 0 &&
              shapes.shape.range(0, 2) ==
                  (shared ? Dims{scores.shape[0], scores.shape[2]} : scores.shape),
          "bboxes of shape ", shapes.shape, " do not match scores of shape ", scores.shape);
  return {shared ? shapes.unsqueeze(1) : shapes.transpose(0, 1).unsqueeze(0),
          shared ? scores : scores.transpose(0, 1).unsqueeze(0),
          least_score,
          background,
          most_per_class,
          most_per_image};
}

template <class Detect>
void with_detections(Call& call, int64_t images, Tensor* rows, Tensor* indices, Tensor* counts,
                     Detect detect) {
  const Call::Late late_rows = call.allocate_later(rows),
                   late_indices = call.allocate_later(indices);
  detect(Detections{
      late_rows, indices ? &late_indices : nullptr,
      counts ? OptionalView(call.allocate(counts, {images}, DType::kInt32)) : std::nullopt});
}

void MultiClassNMS(Call& call, const Tensor& shapes, const Tensor& scores,
                   const OptionalTensor& shape_counts, float least_score, int most_per_class,
                   int most_per_image, float threshold, bool normalized, float decay,
                   int background, Tensor* rows, Tensor* indices, Tensor* counts) {
  const Candidates candidates =
      candidates_of(shapes, scores, least_score, background, most_per_class, most_per_image);
  const Suppression how{threshold, !normalized, decay};
  if (scores.dims().size() == 3) {
    return with_detections(
        call, scores.dims()[0], rows, indices, counts,
        [&](const Detections& out) { ops::multiclass_nms(call, candidates, how, out); });
  }
  const View lengths = box_counts(call, shapes, shape_counts);
  with_detections(call, lengths.numel(), rows, indices, counts, [&](const Detections& out) {
    ops::multiclass_nms(call, candidates, lengths, how, out);
  });
}

void MatrixNMS(Call& call, const Tensor& shapes, const Tensor& scores, float least_score,
               int most_per_class, int most_per_image, float least_decayed_score, bool gaussian,
               float sharpness, int background, bool normalized, Tensor* rows, Tensor* indices,
               Tensor* counts) {
  require(scores.dims().size() == 3, "scores must have 3 dimensions, but have shape ",
          shape_of(scores));
  const Candidates candidates =
      candidates_of(shapes, scores, least_score, background, most_per_class, most_per_image);
  with_detections(call, scores.dims()[0], rows, indices, counts, [&](const Detections& out) {
    ops::matrix_nms(call, candidates, {!normalized, gaussian, sharpness, least_decayed_score}, out);
  });
}

}  // namespace
}  // namespace nvgpu

NVGPU_KERNEL(nms, NMS, kFloats) { kernel->OutputAt(0).SetDataType(phi::DataType::INT64); }
NVGPU_KERNEL(multiclass_nms3, MultiClassNMS, kFloats) {
  for (int output : {1, 2}) kernel->OutputAt(output).SetDataType(phi::DataType::INT32);
}
NVGPU_KERNEL(matrix_nms, MatrixNMS, kFloats) {
  for (int output : {1, 2}) kernel->OutputAt(output).SetDataType(phi::DataType::INT32);
}
