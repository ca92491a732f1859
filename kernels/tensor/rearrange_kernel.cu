#include "headers/tensor/rearrange_kernel.h"
#include "kernels/primitives/copy.h"

namespace nvgpu {
namespace {

// Each rolled axis falls into two parts that change places.
void roll_from(Context& ctx, int axis, const View& x, const Dims& shifts, const View& out) {
  if (x.empty()) return;
  if (axis == x.rank()) return copy(ctx, x, out);
  const int64_t length = x.shape[axis], wrapped = (shifts[axis] % length + length) % length;
  const int64_t rest = length - wrapped;
  roll_from(ctx, axis + 1, x.slice(axis, 0, rest), shifts, out.slice(axis, wrapped, rest));
  roll_from(ctx, axis + 1, x.slice(axis, rest, wrapped), shifts, out.slice(axis, 0, wrapped));
}

// The two sides of a pixel shuffle, each as [batch, channels, height, factor, width, factor].
View squares_of_channels(const View& deep, int64_t factor) {
  const Dims& shape = deep.shape;
  return deep.reshape({shape[0], shape[1] / (factor * factor), factor, factor, shape[2], shape[3]})
      .permute({0, 1, 4, 2, 5, 3});
}
View squares_of_pixels(const View& wide, int64_t factor) {
  const Dims& shape = wide.shape;
  return wide.reshape({shape[0], shape[1], shape[2] / factor, factor, shape[3] / factor, factor});
}

View split_axis(const View& view, int axis, int64_t outer) {
  Dims shape = view.shape.with(axis, view.shape[axis] / outer);
  shape.insert(axis, outer);
  return view.reshape(shape);
}

}  // namespace

void ops::flip(Context& ctx, const View& x, const Dims& axes, const View& out) {
  View flipped = x.at_least_1d();
  for (const int64_t axis : axes) flipped = flipped.flip(normalize_axis(axis, x.rank()));
  copy(ctx, flipped, out.at_least_1d());
}

void ops::roll(Context& ctx, const View& x, const Dims& shifts, const View& out) {
  roll_from(ctx, 0, unaliased(ctx, x, out), shifts, out);
}

void ops::pixel_shuffle(Context& ctx, const View& x, int64_t factor, const View& out) {
  copy(ctx, squares_of_channels(x, factor), squares_of_pixels(out, factor));
}

void ops::pixel_unshuffle(Context& ctx, const View& x, int64_t factor, const View& out) {
  copy(ctx, squares_of_pixels(x, factor), squares_of_channels(out, factor));
}

void ops::channel_shuffle(Context& ctx, const View& x, int64_t groups, const View& out) {
  if (x.empty()) return;
  copy(ctx, split_axis(x, 1, groups).transpose(1, 2), split_axis(out, 1, x.shape[1] / groups));
}

void ops::temporal_shift(Context& ctx, const View& x, int64_t frames, float share, int direction,
                         const View& out) {
  if (x.empty()) return;
  require(frames > 0 && x.shape[0] % frames == 0, "a batch of ", x.shape[0],
          " does not hold whole clips of ", frames, " frames");
  constexpr int kFrames = 1, kChannels = 2;
  const int64_t clips = x.shape[0] / frames, channels = x.shape[1];
  const View source = split_axis(unaliased(ctx, x, out), 0, clips);
  const View target = split_axis(out, 0, clips);

  const auto shift = [&](int64_t first, int64_t last, int step) {
    const View from = source.slice(kChannels, first, last - first);
    const View to = target.slice(kChannels, first, last - first);
    const int64_t lost = std::abs(step), kept = frames - lost;
    copy(ctx, from.slice(kFrames, step < 0, kept), to.slice(kFrames, step > 0, kept));
    fill(ctx, 0, to.slice(kFrames, step > 0 ? 0 : kept, lost));
  };
  const int64_t first_end = channels * share, second_end = channels * 2 * share;
  shift(0, first_end, direction);
  shift(first_end, second_end, -direction);
  shift(second_end, channels, 0);
}

}  // namespace nvgpu
