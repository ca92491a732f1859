// A network's first layer has three channels and a stride of two, so tensor cores would multiply
// mostly padding. Folding the 2 x 2 squares of pixels across each window into channels, 16 to a
// square, gives the same sums as a convolution of stride one whose window is one pixel wide.

#include "kernels/device/numbers/pack.cuh"
#include "kernels/nn/convolution/paths.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/for_range.cuh"

namespace nvgpu {
namespace {

// A square's side, and the channels that each of its pixels is padded to.
constexpr int kSide = 2, kChannels = 4, kSquareSize = kSide * kSide * kChannels;

// The folded input grows with the window's width.
constexpr int kWidestFoldedWindow = 8;

// Each thread reads one row of one square, and writes it to every window that holds it.
struct Fold {
  const uint16_t* source;
  uint16_t* target;
  int64_t shape[4], strides[4], padding[2];
  uint32_t rows, columns;  // of squares
  int per_window;

  template <class Index>
  __device__ void operator()(Index i) const {
    const Index square = i / kSide, line = square / columns, image = line / rows;
    const int64_t row = int64_t(line - image * rows) * kSide + i % kSide - padding[0];
    const int64_t across = square - line * columns, windows = columns - per_window + 1;
    const int64_t left = across * kSide - padding[1];
    const uint16_t* const start = source + image * strides[0] + row * strides[2];
    Pack<uint16_t, kSide * kChannels> values;
#pragma unroll
    for (int lane = 0; lane < kSide * kChannels; ++lane) {
      const int64_t column = left + lane / kChannels, channel = lane % kChannels;
      const bool inside =
          row >= 0 && row < shape[2] && column >= 0 && column < shape[3] && channel < shape[1];
      values[lane] = inside ? start[channel * strides[1] + column * strides[3]] : 0;
    }
#pragma unroll 1
    for (int place = 0; place < per_window; ++place) {
      const int64_t window = across - place, slot = (line * windows + window) * per_window + place;
      if (window < 0 || window >= windows) continue;
      store_pack(target + (slot * kSide + i % kSide) * kSide * kChannels, values);
    }
  }
};

// Memory for the folded form of `view`, with `squares` squares in each pixel.
View scratch_for(Context& ctx, const View& view, int64_t squares, int64_t rows, int64_t columns) {
  return scratch_in(ctx, ChannelOrder::kLast, view.dtype,
                    {view.shape[0], squares * kSquareSize, rows, columns});
}

void fold(Context& ctx, const View& source, const Dims& padding, const View& target) {
  const Dims &shape = source.shape, &strides = source.strides;
  const int64_t squares = target.shape[1] / kSquareSize, columns = target.shape[3] + squares - 1;
  for_range(ctx, target.shape[0] * target.shape[2] * columns * kSide,
            Fold{source.as<uint16_t>(),
                 target.as<uint16_t>(),
                 {shape[0], shape[1], shape[2], shape[3]},
                 {strides[0], strides[1], strides[2], strides[3]},
                 {padding[0], padding[1]},
                 static_cast<uint32_t>(target.shape[2]),
                 static_cast<uint32_t>(columns),
                 static_cast<int>(squares)});
}

// The inverse of fold, for the weight's gradient, which is one pixel wide when folded.
void unfold(Context& ctx, const View& source, const View& target) {
  const int64_t count = source.shape[0], columns = source.shape[1] / kSquareSize,
                rows = source.shape[2];
  const View squares = source.reshape({count, columns, kSide, kSide, kChannels, rows});
  View pixels = reshaped(ctx, squares.permute({0, 4, 5, 2, 1, 3}),
                         {count, kChannels, rows * kSide, columns * kSide});
  for (int axis = 1; axis < 4; ++axis) pixels = pixels.slice(axis, 0, target.shape[axis]);
  copy(ctx, pixels, target);
}

}  // namespace

bool gains_from_folding(ConvPass pass, const ConvOperands& operands, const Convolution& how) {
  const auto& [x, w, y] = operands;
  return pass != ConvPass::kInputGrad && is_half(x.dtype) && how.strides == Dims{kSide, kSide} &&
         how.dilations == Dims{1, 1} && how.groups == 1 && x.shape[1] <= kChannels &&
         w.shape[2] >= kSide && w.shape[3] >= kSide && w.shape[3] <= kWidestFoldedWindow &&
         y.numel() <= INT32_MAX;
}

void folded_convolution(Context& ctx, ConvPass pass, const ConvOperands& operands,
                        const Convolution& how, ConvRunner run) {
  const auto& [x, w, y] = operands;
  const int64_t rows = ceil_div(w.shape[2], kSide), columns = ceil_div(w.shape[3], kSide);
  const View taps = scratch_for(ctx, w, columns, rows, 1);
  const View squares = scratch_for(ctx, x, columns, y.shape[2] + rows - 1, y.shape[3]);
  fold(ctx, x, how.padding, squares);
  if (pass == ConvPass::kForward) fold(ctx, w, {0, 0}, taps);
  run(ctx, pass, {squares, taps, y}, {{1, 1}, {0, 0}, {1, 1}, 1, how.policy}, ChannelOrder::kLast);
  if (pass == ConvPass::kWeightGrad) unfold(ctx, taps, w);
}

}  // namespace nvgpu
