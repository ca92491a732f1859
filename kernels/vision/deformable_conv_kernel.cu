// The taps are sampled into columns, as unfold would lay them out, and the convolution is then a
// matrix product of the weights with those.

#include <algorithm>

#include "headers/vision/deformable_conv_kernel.h"
#include "kernels/libraries/gemm.h"
#include "kernels/primitives/sum_to.h"
#include "kernels/vision/sampling.cuh"
#include "kernels/vision/slide.cuh"

namespace nvgpu {
namespace {

// Columns are several times the size of the images, so a large batch is taken in parts.
constexpr int64_t kMostColumnElements = int64_t{1} << 27;

// Some images of a deformable convolution, with each group of channels that shares its offsets seen
// as an image of its own.
class Batch {
 public:
  Batch(const Deformation& conv, int64_t first, int64_t count)
      : conv(conv), first_(first), count_(count), places_(conv.window.places(conv.x.shape)) {}

  View part(const View& whole) const { return whole.slice(0, first_, count_); }

  View images(const View& x) const {
    return part(x).reshape({count_ * conv.offset_groups, channels(), x.shape[2], x.shape[3]});
  }
  // [image, `count` values, tap, places...]
  View per_tap(const View& values, int64_t count) const {
    const Dims shape{count_ * conv.offset_groups, conv.window.taps.product(), count};
    return part(values).reshape(join(shape, places_)).transpose(1, 2);
  }
  // `scratch` has room for at least this many images.
  View columns(const View& scratch) const {
    const Dims shape{count_ * conv.offset_groups, channels(), conv.window.taps.product()};
    return View::dense(scratch.data, scratch.dtype, join(shape, places_));
  }
  // [image, group, rows, place]
  View matrices(const View& dense) const {
    const int64_t places = places_.product(), outer = count_ * conv.groups;
    return dense.reshape({count_, conv.groups, dense.numel() / (outer * places), places});
  }
  int channels() const { return conv.x.shape[1] / conv.offset_groups; }

  const Deformation& conv;

 private:
  int64_t first_, count_;
  Dims places_;
};

// Calls visitor(batch, columns, T{}).
template <class Visitor>
void for_batches(Context& ctx, const Deformation& conv, Visitor visitor) {
  const int64_t images = conv.x.shape[0];
  const int64_t per_image =
      conv.x.shape[1] * conv.window.taps.product() * conv.window.places(conv.x.shape).product();
  const int64_t budget = std::min(kMostColumnElements, narrow_offset_limit());
  const int64_t most = std::clamp<int64_t>(budget / per_image, 1, images);
  const View scratch = ctx.scratch(conv.x.dtype, {most * per_image});
  for (int64_t first = 0; first < images; first += most) {
    const Batch batch(conv, first, std::min(most, images - first));
    dispatch<Floats>(conv.x.dtype,
                     [&](auto zero) { visitor(batch, batch.columns(scratch), zero); });
  }
}

// Where each tap reads, and its factor. A pixel's three axes are the tap and its place.
template <class T>
struct Taps {
  using A = Compute<T>;
  Slide down, across;
  Images<T> offsets, mask;
  bool masked;

  explicit Taps(const Batch& batch)
      : down(batch.conv.window, 0),
        across(batch.conv.window, 1),
        offsets(batch.per_tap(batch.conv.offsets, 2)),
        mask(batch.conv.mask ? Images<T>(batch.per_tap(*batch.conv.mask, 1)) : offsets),
        masked(batch.conv.mask) {}

  __device__ static T& at(const Images<T>& values, const Pixel& pixel, int which) {
    return values.plane(pixel.image, which)[values.offset(pixel.at)];
  }
  __device__ A factor(const Pixel& pixel) const { return masked ? widen(at(mask, pixel, 0)) : 1; }

  template <class Element>
  __device__ Corners<A, 2> corners(const Pixel& pixel, const Images<Element>& images) const {
    const int i = pixel.at[0] / across.taps, j = pixel.at[0] - i * across.taps;
    A point[] = {down.pixel(pixel.row(), i) + widen(at(offsets, pixel, 0)),
                 across.pixel(pixel.column(), j) + widen(at(offsets, pixel, 1))};
    // At -1, where padding starts and a zero offset lands, Paddle takes the slope from outside.
    for (A& coordinate : point) coordinate -= coordinate == -1;
    return {images, point};
  }
};

template <class T>
struct SampleColumns {
  Taps<T> taps;
  Images<T> x, columns;

  __device__ void operator()(Pixel& pixel) const {
    const auto corners = taps.corners(pixel, x);
    const Compute<T> factor = taps.factor(pixel);
    do {
      Compute<T> values[kChannelsPerRound];
#pragma unroll
      for (int k = 0; k < kChannelsPerRound; ++k) {
        values[k] = factor * corners.value(x.plane(pixel.image, pixel.channel(k)));
      }
      columns.store(pixel, values);
    } while (pixel.next_round());
  }
};

template <class T>
struct ImageGradient {
  Taps<T> taps;
  Images<T> dcolumns;
  Images<Compute<T>> dx;

  __device__ void operator()(const Pixel& pixel) const {
    const auto corners = taps.corners(pixel, dx);
    const Compute<T> factor = taps.factor(pixel);
#pragma unroll 1
    for (int k = 0; k < kChannelsPerRound && pixel.has(k); ++k) {
      corners.add(dx.plane(pixel.image, pixel.channel(k)), factor * widen(dcolumns(pixel, k)));
    }
  }
};

template <class T>
struct TapGradients {
  using A = Compute<T>;
  Taps<T> taps;
  Images<T> x, dcolumns, doffsets, dmask;
  int channels;

  __device__ void operator()(const Pixel& pixel) const {
    const auto corners = taps.corners(pixel, x);
    A down = 0, across = 0, value = 0;
#pragma unroll 2
    for (int c = 0; c < channels; ++c) {
      const A incoming = widen(taps.at(dcolumns, pixel, c));
      const T* plane = x.plane(pixel.image, c);
      down += incoming * corners.slope(plane, 0);
      across += incoming * corners.slope(plane, 1);
      value += incoming * corners.value(plane);
    }
    taps.at(doffsets, pixel, 0) = convert<T>(down * taps.factor(pixel));
    taps.at(doffsets, pixel, 1) = convert<T>(across * taps.factor(pixel));
    taps.at(dmask, pixel, 0) = convert<T>(value);
  }
};

template <class T>
void sample_columns(Context& ctx, const Batch& batch, const View& columns) {
  for_pixels(
      ctx, columns,
      SampleColumns<T>{Taps<T>(batch), Images<T>(batch.images(batch.conv.x)), Images<T>(columns)});
}

// [group, output channel, input channel and tap]
View weight_matrices(const View& weight, int64_t groups) {
  return weight.reshape({groups, weight.shape[0] / groups, weight.shape.range(1, 4).product()});
}

}  // namespace

void ops::deformable_conv(Context& ctx, const Deformation& conv, const View& out) {
  if (conv.x.empty() || out.empty()) return fill(ctx, 0, out);
  for_batches(ctx, conv, [&](const Batch& batch, const View& columns, auto zero) {
    sample_columns<decltype(zero)>(ctx, batch, columns);
    gemm(ctx, weight_matrices(conv.weight, conv.groups), batch.matrices(columns),
         batch.matrices(batch.part(out)));
  });
}

void ops::deformable_conv_grad(Context& ctx, const Deformation& conv, const View& dout,
                               const DeformationGradients& gradients) {
  if (conv.x.empty() || dout.empty()) {
    for (const OptionalView& each :
         {gradients.x, gradients.weight, gradients.offsets, gradients.mask}) {
      if (each) fill(ctx, 0, *each);
    }
    return;
  }
  const DType dtype = conv.x.dtype;
  const View weight = weight_matrices(conv.weight, conv.groups);
  const View dweights =
      ctx.scratch(dtype, join({gradients.weight ? dout.shape[0] : 0}, weight.shape));
  const Dims& offsets = conv.offsets.shape;
  const View doffsets = gradients.offsets ? *gradients.offsets : ctx.scratch(dtype, offsets);
  const View dmask =
      gradients.mask ? *gradients.mask : ctx.scratch(dtype, offsets.with(1, offsets[1] / 2));

  for_batches(ctx, conv, [&](const Batch& batch, const View& columns, auto zero) {
    using T = decltype(zero);
    const View incoming = batch.matrices(batch.part(dout));
    if (gradients.weight) {
      sample_columns<T>(ctx, batch, columns);
      gemm(ctx, incoming, batch.matrices(columns).transpose(2, 3), batch.part(dweights));
    }
    gemm(ctx, weight.transpose(1, 2), incoming, batch.matrices(columns));
    if (gradients.offsets || gradients.mask) {
      for_pixels(ctx, columns.slice(1, 0, 1),
                 TapGradients<T>{Taps<T>(batch), Images<T>(batch.images(conv.x)),
                                 Images<T>(columns), Images<T>(batch.per_tap(doffsets, 2)),
                                 Images<T>(batch.per_tap(dmask, 1)), batch.channels()});
    }
    if (!gradients.x) return;
    accumulate_gradient(ctx, batch.images(*gradients.x), [&](const View& totals) {
      for_pixels(ctx, columns,
                 ImageGradient<T>{Taps<T>(batch), Images<T>(columns), Images<Compute<T>>(totals)});
    });
  });
  if (gradients.weight) sum_to(ctx, dweights, weight_matrices(*gradients.weight, conv.groups));
}

}  // namespace nvgpu
