#include <deque>

#include "backends/gpu/register/vision/detection.h"
#include "headers/tensor/copy_kernel.h"
#include "headers/vision/proposals_kernel.h"
#include "paddle/phi/kernels/distribute_fpn_proposals_kernel.h"
#include "paddle/phi/kernels/generate_proposals_kernel.h"

namespace nvgpu {
namespace {

void GenerateProposals(Call& call, const Tensor& scores, const Tensor& deltas,
                       const Tensor& image_sizes, const Tensor& anchors, const Tensor& variances,
                       int most_candidates, int most_kept, float threshold, float least_side,
                       float decay, bool in_pixels, Tensor* boxes, Tensor* box_scores,
                       Tensor* counts) {
  const Dims shape = shape_of(scores), sizes = shape_of(image_sizes);
  require(shape.size() == 4 && shape_of(deltas) == shape.with(1, 4 * shape[1]),
          "bbox_deltas of shape ", shape_of(deltas), " do not match scores of shape ", shape);
  require(sizes.size() == 2 && sizes[0] == shape[0] && sizes[1] >= 2, "img_size of shape ", sizes,
          " does not fit a batch of ", shape[0]);
  const int64_t count = shape.range(1, 4).product();
  const auto per_anchor = [&](const char* name, const Tensor& values) {
    require(values.numel() >= 4 * count, name, " of shape ", shape_of(values),
            " are too few for scores of shape ", shape);
    return view(values).flatten().slice(0, 0, 4 * count).reshape({count, 4});
  };
  Suppression suppression{threshold, in_pixels, decay};
  if (most_kept > 0) suppression.most_kept = most_kept;
  const DType dtype = dtype_of(scores.dtype());
  ops::generate_proposals(
      call,
      {view(scores), view(deltas), view(image_sizes), per_anchor("anchors", anchors),
       per_anchor("variances", variances), most_candidates, least_side, suppression},
      LateTyped(call, boxes, dtype), LateTyped(call, box_scores, dtype),
      counts ? call.allocate(counts, {shape[0]}, DType::kInt32)
             : call.scratch(DType::kInt32, {shape[0]}));
}

// Gives each level's boxes a level of detail, from how many of them each image has.
void describe_sequences(Call& call, const View& counts, const std::vector<Tensor*>& levels) {
  std::vector<int32_t> on_host(counts.numel());
  call.download(on_host.data(), counts.data, on_host.size() * sizeof(int32_t));
  auto count = on_host.begin();
  for (Tensor* level : levels) {
    std::vector<size_t> ends{0};
    for (int64_t image = 0; image < counts.shape[1]; ++image)
      ends.push_back(ends.back() + *count++);
    level->ResetLoD({ends});
  }
}

void DistributeFpnProposals(Call& call, const Tensor& boxes, const OptionalTensor& given_counts,
                            int first_level, int last_level, int reference_level,
                            int reference_side, bool in_pixels, std::vector<Tensor*> level_boxes,
                            std::vector<Tensor*> level_counts, Tensor* restore) {
  require_boxes("fpn_rois", shape_of(boxes), 2);
  const int64_t levels = level_boxes.size();
  require(levels > 0 && levels == last_level - first_level + 1, "levels ", first_level, " to ",
          last_level, " do not make ", levels, " outputs");
  std::deque<Call::Late> late;
  std::vector<const LateOutput*> outputs;
  for (Tensor* out : level_boxes) outputs.push_back(&late.emplace_back(call, out));

  const View counts = box_counts(call, boxes, given_counts);
  const View table = call.scratch(DType::kInt32, {levels, counts.numel()});
  ops::distribute_proposals(call, view(boxes), counts,
                            {first_level, last_level, reference_level, reference_side, in_pixels},
                            outputs, table,
                            call.allocate(restore, {boxes.dims()[0], 1}, DType::kInt32));
  if (!boxes.lod().empty()) describe_sequences(call, table, level_boxes);
  for (size_t level = 0; level < level_counts.size(); ++level) {
    if (!level_counts[level]) continue;
    ops::assign(call, table.select(0, level),
                call.allocate(level_counts[level], {counts.numel()}, DType::kInt32));
  }
}

}  // namespace
}  // namespace nvgpu

NVGPU_KERNEL(generate_proposals, GenerateProposals, kFloats) {
  kernel->OutputAt(2).SetDataType(phi::DataType::INT32);
}
NVGPU_KERNEL(distribute_fpn_proposals, DistributeFpnProposals, kFloats) {
  for (int output : {1, 2}) kernel->OutputAt(output).SetDataType(phi::DataType::INT32);
}
