// Convolutions as one matrix product. cuDNN plans each new shape, which takes far longer than a
// small layer runs, and in OCR every input has a new shape.

#include "kernels/libraries/gemm.h"
#include "kernels/nn/convolution/paths.h"
#include "kernels/primitives/copy.h"

namespace nvgpu {
namespace {

bool is_pointwise(const ConvOperands& operands, const Convolution& how) {
  const auto& [x, w, y] = operands;
  return how.groups == 1 && w.numel() == w.shape[0] * w.shape[1] && how.strides.product() == 1 &&
         x.shape.with(1, y.shape[1]) == y.shape;
}

void pointwise(Context& ctx, const ConvOperands& operands, const ConvPolicy& policy) {
  const auto& [x, w, y] = operands;
  const int64_t batch = x.shape[0], inputs = x.shape[1], outputs = y.shape[1];
  const int64_t positions = x.numel() / (batch * inputs);
  const View matrix = w.reshape({outputs, inputs});
  GemmOptions options;
  options.allow_tf32 = policy.allow_tf32;
  if (positions == 1) {  // as in squeeze and excitation, where one product serves the whole batch
    return gemm(ctx, x.reshape({batch, inputs}), matrix.transpose(0, 1),
                y.reshape({batch, outputs}), options);
  }
  gemm(ctx, matrix, x.reshape({batch, inputs, positions}), y.reshape({batch, outputs, positions}),
       options);
}

// cuDNN runs a large layer up to twice as fast, most of all if its planes are of an odd size.
bool is_cheap_to_multiply(const ConvOperands& operands, const Convolution& how) {
  constexpr int64_t kMostProducts = int64_t{1} << 30;  // some tens of microseconds
  const auto& [x, w, y] = operands;
  const bool is_one_product = x.numel() == x.shape[0] * x.shape[1];
  return how.policy.shapes_vary || is_one_product || x.numel() <= kMostProducts / w.shape[0];
}

bool is_cheap_to_unfold(const ConvOperands& operands, const Convolution& how) {
  // Writing and reading this much takes a twentieth of the time that cuDNN takes to plan.
  constexpr int64_t kMostElements = 32 << 20;
  const auto& [x, w, y] = operands;
  const int64_t window = w.numel() / w.shape[0], positions = y.numel() / y.shape[1];
  return how.policy.shapes_vary && !how.policy.exhaustive_search && how.groups == 1 &&
         x.rank() == 4 && positions <= kMostElements / window;
}

// Copies each window's elements into channels of their own, which makes the layer pointwise.
void unfolded(Context& ctx, const ConvOperands& operands, const Convolution& how) {
  const auto& [x, w, y] = operands;
  const int64_t above = how.padding[0], left = how.padding[1];
  View padded = x;
  if (above > 0 || left > 0) {
    padded = ctx.scratch(x.dtype,
                         {x.shape[0], x.shape[1], x.shape[2] + 2 * above, x.shape[3] + 2 * left});
    fill(ctx, 0, padded);
    copy(ctx, x, padded.slice(2, above, x.shape[2]).slice(3, left, x.shape[3]));
  }
  const Dims steps = dense_strides(padded.shape);
  const View windows{padded.data,
                     x.dtype,
                     {x.shape[0], x.shape[1], w.shape[2], w.shape[3], y.shape[2], y.shape[3]},
                     {steps[0], steps[1], steps[2] * how.dilations[0], how.dilations[1],
                      steps[2] * how.strides[0], how.strides[1]}};
  const View channels = densified(ctx, windows).reshape(y.shape.with(1, w.numel() / w.shape[0]));
  pointwise(ctx, {channels, w, y}, how.policy);
}

}  // namespace

bool try_gemm_convolution(Context& ctx, ConvPass pass, const ConvOperands& operands,
                          const Convolution& how) {
  const auto& [x, w, y] = operands;
  if (pass != ConvPass::kForward || x.dtype != DType::kFloat32) return false;
  if (!x.is_dense() || !w.is_dense() || !y.is_dense()) return false;
  if (is_pointwise(operands, how) && is_cheap_to_multiply(operands, how)) {
    pointwise(ctx, operands, how.policy);
  } else if (is_cheap_to_unfold(operands, how)) {
    unfolded(ctx, operands, how);
  } else {
    return false;
  }
  return true;
}

}  // namespace nvgpu
