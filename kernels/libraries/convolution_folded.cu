// A network's first layer has three channels and a stride of two, so tensor cores would multiply
// mostly padding. Folding each 2 x 2 square of pixels into 16 channels gives the same sums as a
// dense convolution of stride one.

#include "kernels/libraries/convolution.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/for_range.cuh"
#include "kernels/primitives/pack.cuh"

namespace nvgpu {
namespace {

constexpr int kSide = 2, kChannels = 4;

// Each thread writes the channels of one row of one square.
struct Fold {
  const uint16_t* source;
  uint16_t* target;
  int64_t shape[4], strides[4], padding[2];
  uint32_t rows, columns;

  template <class Index>
  __device__ void operator()(Index i) const {
    const Index square = i / kSide, line = square / columns, image = line / rows;
    const int64_t row = int64_t(line - image * rows) * kSide + i % kSide - padding[0];
    const int64_t left = int64_t(square - line * columns) * kSide - padding[1];
    const uint16_t* const start = source + image * strides[0] + row * strides[2];
    Pack<uint16_t, kSide * kChannels> values;
#pragma unroll
    for (int lane = 0; lane < kSide * kChannels; ++lane) {
      const int64_t column = left + lane / kChannels, channel = lane % kChannels;
      const bool inside =
          row >= 0 && row < shape[2] && column >= 0 && column < shape[3] && channel < shape[1];
      values[lane] = inside ? start[channel * strides[1] + column * strides[3]] : 0;
    }
    store_pack(target + int64_t{i} * kSide * kChannels, values);
  }
};

View scratch_for_squares(Context& ctx, const View& view, int64_t rows, int64_t columns) {
  return scratch_in(ctx, ChannelOrder::kLast, view.dtype,
                    {view.shape[0], kSide * kSide * kChannels, rows, columns});
}

void fold(Context& ctx, const View& source, const Dims& padding, const View& target) {
  const Dims &shape = source.shape, &strides = source.strides;
  for_range(ctx, target.numel() / (kSide * kChannels),
            Fold{source.as<uint16_t>(),
                 target.as<uint16_t>(),
                 {shape[0], shape[1], shape[2], shape[3]},
                 {strides[0], strides[1], strides[2], strides[3]},
                 {padding[0], padding[1]},
                 static_cast<uint32_t>(target.shape[2]),
                 static_cast<uint32_t>(target.shape[3])});
}

void unfold(Context& ctx, const View& source, const View& target) {
  const int64_t count = source.shape[0], rows = source.shape[2], columns = source.shape[3];
  const View squares = source.reshape({count, kSide, kSide, kChannels, rows, columns});
  View pixels = reshaped(ctx, squares.permute({0, 3, 4, 1, 5, 2}),
                         {count, kChannels, rows * kSide, columns * kSide});
  for (int axis = 1; axis < 4; ++axis) pixels = pixels.slice(axis, 0, target.shape[axis]);
  copy(ctx, pixels, target);
}

}  // namespace

bool gains_from_folding(ConvPass pass, const ConvOperands& operands, const Convolution& how) {
  const auto& [x, w, y] = operands;
  return pass != ConvPass::kInputGrad && is_half(x.dtype) && how.strides == Dims{kSide, kSide} &&
         how.dilations == Dims{1, 1} && how.groups == 1 && x.shape[1] <= kChannels &&
         w.shape[2] >= kSide && w.shape[3] >= kSide && y.numel() <= INT32_MAX;
}

void folded_convolution(Context& ctx, ConvPass pass, const ConvOperands& operands,
                        const Convolution& how, ConvRunner run) {
  const auto& [x, w, y] = operands;
  const View taps =
      scratch_for_squares(ctx, w, ceil_div(w.shape[2], kSide), ceil_div(w.shape[3], kSide));
  const View squares =
      scratch_for_squares(ctx, x, y.shape[2] + taps.shape[2] - 1, y.shape[3] + taps.shape[3] - 1);
  fold(ctx, x, how.padding, squares);
  if (pass == ConvPass::kForward) fold(ctx, w, {0, 0}, taps);
  run(ctx, pass, {squares, taps, y}, {{1, 1}, {0, 0}, {1, 1}, 1, how.policy}, ChannelOrder::kLast);
  if (pass == ConvPass::kWeightGrad) unfold(ctx, taps, w);
}

}  // namespace nvgpu
