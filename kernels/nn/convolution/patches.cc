// A vision transformer's first layer has three channels, so tensor cores would multiply mostly
// padding. Its windows do not overlap, so one copy of the image makes it a matrix product.

#include "kernels/libraries/gemm.h"
#include "kernels/nn/convolution/paths.h"
#include "kernels/primitives/copy.h"

namespace nvgpu {
namespace {

// With as many, cuDNN pads nothing.
constexpr int kAlignedChannels = 8;

// A row for each position of y.
View patches_of(Context& ctx, const ConvOperands& operands) {
  const auto& [x, w, y] = operands;
  const Dims& steps = x.strides;
  const View patches{
      x.data,
      x.dtype,
      {x.shape[0], y.shape[2], y.shape[3], x.shape[1], w.shape[2], w.shape[3]},
      {steps[0], steps[2] * w.shape[2], steps[3] * w.shape[3], steps[1], steps[2], steps[3]}};
  return densified(ctx, patches).reshape({y.numel() / y.shape[1], w.numel() / w.shape[0]});
}

}  // namespace

bool cuts_into_patches(ConvPass pass, const ConvOperands& operands, const Convolution& how) {
  const auto& [x, w, y] = operands;
  return pass != ConvPass::kInputGrad && is_half(x.dtype) && x.rank() == 4 && how.groups == 1 &&
         x.shape[1] < kAlignedChannels && how.strides == w.shape.range(2, 4) &&
         how.strides.product() > 1 && how.dilations == Dims{1, 1} && how.padding == Dims{0, 0} &&
         y.shape[2] * w.shape[2] <= x.shape[2] && y.shape[3] * w.shape[3] <= x.shape[3];
}

void patch_convolution(Context& ctx, ConvPass pass, const ConvOperands& operands) {
  const auto& [x, w, y] = operands;
  const View patches = patches_of(ctx, operands);
  const Dims of_w{w.shape[0], patches.shape[1]}, of_y{patches.shape[0], w.shape[0]};
  if (pass == ConvPass::kForward) {
    const View out = staging_for(ctx, y, ChannelOrder::kLast);
    gemm(ctx, patches, reshaped(ctx, w, of_w).transpose(0, 1), out.move_axis(1, 3).reshape(of_y));
    return copy(ctx, out, y);
  }
  const View out = staging_for(ctx, w, ChannelOrder::kFirst);
  gemm(ctx, reshaped(ctx, y.move_axis(1, 3), of_y).transpose(0, 1), patches, out.reshape(of_w));
  copy(ctx, out, w);
}

}  // namespace nvgpu
