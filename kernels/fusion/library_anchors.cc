// A group's convolution or matrix product by itself, as the unfused op runs it.

#include "kernels/fusion/job.h"
#include "kernels/libraries/gemm.h"
#include "kernels/primitives/copy.h"

namespace nvgpu::fusion {
namespace {

// The operand that is all that the steps add to a product, if it is one row of its dtype.
OptionalView sole_bias(const Job& job, DType dtype) {
  const std::vector<Step>& steps = job.group.steps;
  if (steps.size() != 3 || steps[0].kind != Step::Kind::kAnchor ||
      steps[1].kind != Step::Kind::kOperand || steps[2].formula != "add" ||
      steps[2].arguments != std::vector{0, 1}) {
    return std::nullopt;
  }
  const View& bias = job.operands[steps[1].arguments[0]];
  const bool fits = bias.shape == Dims{job.anchor_shape.back()} && bias.dtype == dtype;
  return fits ? OptionalView(bias) : std::nullopt;
}

void convolve(const Job& job, const View& x, const View& weight, const View& result) {
  const Anchor& anchor = job.group.anchor;
  const View image = with_channels_second(anchor, x), out = with_channels_second(anchor, result);
  // Without TF32, cuDNN is fast only with the channels first.
  const View input = x.dtype == DType::kFloat32 ? densified(job.ctx, image) : image;
  if (anchor.kind == Anchor::Kind::kTransposedConv) {
    const Convolution how{weight.shape.range(2, 4), {0, 0}, {1, 1}, 1, job.policy};
    return ops::conv_transpose(job.ctx, input, weight, how, out);
  }
  ops::conv(job.ctx, input, weight, convolution_of(anchor, image, weight, job.policy), out);
}

}  // namespace

bool gains_nothing_from_a_kernel(const Job& job) {
  constexpr int64_t kDepthOfTensorCores = 16;
  const DType dtype = job.group.anchor.dtype;
  const auto has_dtype = [&](const View& view) { return view.dtype == dtype; };
  return job.group.anchor.kind == Anchor::Kind::kMatmul &&
         job.operands[1].shape[0] < kDepthOfTensorCores && has_dtype(job.out) &&
         std::all_of(job.operands.begin(), job.operands.end(), has_dtype) &&
         (job.group.steps.size() == 1 || sole_bias(job, dtype));
}

bool run_anchor_in_library(Job& job, bool is_stopgap) {
  Context& ctx = job.ctx;
  const bool is_matmul = job.group.anchor.kind == Anchor::Kind::kMatmul;
  const DType dtype = is_stopgap && !is_matmul ? DType::kFloat32 : job.group.anchor.dtype;
  const View x = converted(ctx, job.operands[0], dtype);
  const View weight = converted(ctx, job.operands[1], dtype);
  // A sum that is wanted in float32 may lie beyond float16's range.
  const bool widens = is_matmul && dtype == DType::kFloat16 && job.out.dtype == DType::kFloat32;
  const DType sums = widens ? DType::kFloat32 : dtype;
  const OptionalView bias = is_matmul && !widens ? sole_bias(job, dtype) : std::nullopt;
  const bool completes = job.out.dtype == sums && (bias || job.group.steps.size() == 1);
  const View result = completes ? job.out : ctx.scratch(sums, job.anchor_shape);
  if (is_matmul) {
    const auto as_rows = [](const View& view) {
      return view.rank() == 1 ? view.unsqueeze(0) : view;
    };
    gemm(ctx, as_rows(x), weight, as_rows(result), {completes ? bias : std::nullopt});
  } else {
    convolve(job, x, weight, result);
  }
  job.anchor_result = result;
  return completes;
}

}  // namespace nvgpu::fusion
