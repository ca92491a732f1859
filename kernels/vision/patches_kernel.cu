#include "headers/vision/patches_kernel.h"
#include "kernels/primitives/copy.h"
#include "kernels/vision/pixels.cuh"
#include "kernels/vision/slide.cuh"

namespace nvgpu {
namespace {

// Columns as volumes [batch, channel, tap, place down, place across].
View by_tap(const View& columns, const SlidingWindow& window, const Dims& images) {
  return columns.reshape(
      join({images[0], images[1], window.taps.product()}, window.places(images)));
}

template <class T>
struct Fold {
  Slide down, across;
  Images<T> columns, out;

  __device__ void operator()(const Pixel& pixel) const {
    Compute<T> totals[kChannelsPerRound] = {};
    for (int i = 0; i < down.taps; ++i) {
      const int row = down.place(pixel.row(), i, columns.height());
      for (int j = 0; row >= 0 && j < across.taps; ++j) {
        const int column = across.place(pixel.column(), j, columns.width());
        if (column < 0) continue;
        const int offset = columns.offset({i * across.taps + j, row, column});
#pragma unroll
        for (int k = 0; k < kChannelsPerRound; ++k) {
          totals[k] += widen(columns.plane(pixel.image, pixel.channel(k))[offset]);
        }
      }
    }
    out.store(pixel, totals);
  }
};

}  // namespace

Dims SlidingWindow::places(const Dims& images) const {
  Dims counts;
  for (int d = 0; d < 2; ++d) {
    require(taps[d] > 0 && strides[d] > 0 && dilations[d] > 0, "kernel sizes ", taps, ", strides ",
            strides, " and dilations ", dilations, " must be positive");
    const int64_t room =
        padding_before[d] + images[d + 2] + padding_after[d] - (taps[d] - 1) * dilations[d];
    require(room > 0, "a kernel of size ", taps, " and dilations ", dilations,
            " does not fit in shape ", images);
    counts.push_back(ceil_div(room, strides[d]));
  }
  return counts;
}

void ops::unfold(Context& ctx, const View& images, const SlidingWindow& window,
                 const View& columns) {
  if (columns.empty()) return;
  const Dims &before = window.padding_before, &after = window.padding_after;
  View padded = images;
  if (join(before, after) != Dims::filled(4, 0)) {
    const int64_t height = images.shape[2], width = images.shape[3];
    padded = ctx.scratch(images.dtype,
                         join(images.shape.range(0, 2),
                              {before[0] + height + after[0], before[1] + width + after[1]}));
    fill(ctx, 0, padded);
    copy(ctx, images, padded.slice(2, before[0], height).slice(3, before[1], width));
  }
  const Dims& steps = padded.strides;
  const View patches{
      padded.data,
      padded.dtype,
      join(join(images.shape.range(0, 2), window.taps), window.places(images.shape)),
      {steps[0], steps[1], steps[2] * window.dilations[0], steps[3] * window.dilations[1],
       steps[2] * window.strides[0], steps[3] * window.strides[1]}};
  copy(ctx, patches, columns.reshape(patches.shape));
}

void ops::fold(Context& ctx, const View& columns, const SlidingWindow& window, const View& images) {
  if (images.empty()) return;
  if (is_complex(images.dtype)) {
    fold(ctx, columns.real(), window, images.real());
    return fold(ctx, columns.imag(), window, images.imag());
  }
  dispatch<Floats>(images.dtype, [&](auto zero) {
    using T = decltype(zero);
    for_pixels(ctx, images,
               Fold<T>{{window, 0},
                       {window, 1},
                       Images<T>(by_tap(columns, window, images.shape)),
                       Images<T>(images)});
  });
}

}  // namespace nvgpu
