#include <cmath>

#include "backends/gpu/register/vision/detection.h"
#include "headers/tensor/copy_kernel.h"
#include "headers/vision/boxes_kernel.h"
#include "paddle/phi/kernels/box_coder_kernel.h"
#include "paddle/phi/kernels/prior_box_kernel.h"

namespace nvgpu {
namespace {

using Numbers = const std::vector<float>&;

View four_variances(Call& call, Numbers variances) {
  require(variances.size() == 4, "there must be 4 variances, not ", variances.size());
  return View::dense(call.upload(variances.data(), 4 * sizeof(float)), DType::kFloat32, {4});
}

void PriorBox(Call& call, const Tensor& features, const Tensor& image, Numbers min_sizes,
              Numbers max_sizes, Numbers given_ratios, Numbers variances, bool flip, bool clip,
              float step_x, float step_y, float offset, bool largest_second, Tensor* out,
              Tensor* out_variances) {
  const Dims grid = shape_of(features), pixels = shape_of(image);
  require(grid.size() == 4 && pixels.size() == 4, "shapes ", grid, " and ", pixels,
          " are not those of batches of images");
  require(max_sizes.empty() || max_sizes.size() == min_sizes.size(), max_sizes.size(),
          " max_sizes do not match ", min_sizes.size(), " min_sizes");
  PriorBoxes priors{{}, {step_x, step_y}, {1.0 * pixels[3], 1.0 * pixels[2]}, offset, clip};
  if (step_x == 0 || step_y == 0) {
    priors.step = {priors.image[0] / grid[3], priors.image[1] / grid[2]};
  }

  std::vector<float> ratios;
  phi::ExpandAspectRatios(given_ratios, flip, &ratios);
  for (size_t i = 0; i < min_sizes.size(); ++i) {
    const double side = min_sizes[i];
    for (double ratio : ratios) priors.sizes.push_back({side * sqrt(ratio), side / sqrt(ratio)});
    if (max_sizes.empty()) continue;
    const double larger = sqrt(side * max_sizes[i]);
    priors.sizes.insert(priors.sizes.end() - (largest_second ? ratios.size() - 1 : 0),
                        {larger, larger});
  }
  const Dims shape{grid[2], grid[3], static_cast<int64_t>(priors.sizes.size()), 4};
  const DType dtype = dtype_of(features.dtype());
  ops::prior_box(call, priors, call.allocate(out, shape, dtype));
  ops::assign(call, four_variances(call, variances), call.allocate(out_variances, shape, dtype));
}

void BoxCoder(Call& call, const Tensor& prior_boxes, const OptionalTensor& prior_variances,
              const Tensor& target, const std::string& direction, bool normalized, int axis,
              Numbers fixed_variances, Tensor* out) {
  const bool decodes = direction == "decode_center_size";
  require(decodes || direction == "encode_center_size",
          "code_type must be encode_center_size or decode_center_size, not ", direction);
  View priors = view(prior_boxes);
  const View input = view(target);
  require_boxes("prior_box", priors.shape, 2);
  require_boxes("target_box", input.shape, decodes ? 3 : 2);
  View variances = prior_variances
                       ? view(*prior_variances)
                       : four_variances(call, fixed_variances.empty() ? std::vector<float>(4, 1)
                                                                      : fixed_variances);
  require(!prior_variances || variances.shape == priors.shape, "prior_box_var of shape ",
          variances.shape, " does not match prior_box of shape ", priors.shape);
  if (!decodes) {
    return ops::encode_boxes(call, input.unsqueeze(1), priors, variances, !normalized,
                             call.allocate(out, {input.shape[0], priors.shape[0], 4}));
  }
  if (axis != 0) {  // a prior for each row of `target`, and not for each column
    priors = priors.unsqueeze(1);
    variances = variances.unsqueeze(variances.rank() - 1);
  }
  ops::decode_boxes(call, input, priors, variances, !normalized, call.allocate(out, input.shape));
}

}  // namespace
}  // namespace nvgpu

NVGPU_KERNEL(prior_box, PriorBox, kFloats) {}
NVGPU_KERNEL(box_coder, BoxCoder, kFloats) {}
