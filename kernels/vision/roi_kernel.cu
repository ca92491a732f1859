// Rounding decides which pixels a bin has when its edge falls on theirs, so the products that place
// it are rounded one by one, as on the CPU.

#include "headers/vision/roi_kernel.h"
#include "kernels/device/atomics.cuh"
#include "kernels/device/numbers/rounded_product.cuh"
#include "kernels/vision/owners.cuh"
#include "kernels/vision/pixels.cuh"

namespace nvgpu {
namespace {

// In pixels. Paddle's psroi_pool gives a box no less, so that every bin has a pixel.
constexpr double kLeastPsroiSide = 0.1;

// About how many pixels a bin reads, in a detector.
constexpr int kPixelsPerBin = 8;

// Rows or columns, from `first` up to but not including `end`.
struct Run {
  int first, end;

  __device__ int length() const { return max(end - first, 0); }
};

// Also safe for ends that are infinite or NaN.
template <class A>
__device__ Run run_within(A first, A end, A limit) {
  return {static_cast<int>(fmin(fmax(first, A(0)), limit)),
          static_cast<int>(fmin(fmax(end, A(0)), limit))};
}

// Axes are 0 for down and 1 for across.
template <class A>
struct Boxes {
  Owners owners;
  const A* corners;
  A scale;

  Boxes(Context& ctx, const Regions& regions)
      : owners(ctx, regions.counts, regions.boxes.shape[0]),
        corners(densified(ctx, converted(ctx, regions.boxes, kDType<A>)).template as<A>()),
        scale(regions.scale) {}

  __device__ A start(const Pixel& bin, int axis) const { return corners[4 * bin.image + 1 - axis]; }
  __device__ A stop(const Pixel& bin, int axis) const { return corners[4 * bin.image + 3 - axis]; }
};

// A bin's samples along one axis.
template <class A>
struct Samples {
  A start, step, count;
  int near;  // how many from `start` on may touch the image, however large the box is

  __device__ Samples(const Boxes<A>& boxes, RoiAlignment how, const Pixel& bin, int axis, int bins,
                     int pixels) {
    const A origin = rounded_product(boxes.start(bin, axis), boxes.scale);
    const A length = rounded_product(boxes.stop(bin, axis), boxes.scale) - origin;
    const A size = (how.aligned ? length : fmax(length, A(1))) / bins;
    count = how.samples > 0 ? how.samples : fmax(ceil(size), A(0));
    step = size / count;
    start = origin - (how.aligned ? A(0.5) : 0) + bin.at[axis + 1] * size + step / 2;
    near = how.samples;
    if (how.samples > 0) return;
    const A skipped = fmax(floor((-1 - start) / step), A(0));
    start += skipped * step;
    // Samples are at least half a pixel apart, and count from -1 to `pixels`. One before that may
    // not have been skipped, and rounding may add one more.
    const A most = 2 * (A(pixels) + 1) + 3;
    near = fmin(fmax(count - skipped, A(0)), most);
  }

  // Fused explicitly, since Footprint relies on getting the same value every time.
  __device__ A operator[](int i) const { return fma(A(i), step, start); }
};

// The pixels that a bin's samples read along one axis, each with its weight from all of them. A
// sample up to a pixel outside the image reads its edge, and one further out counts as zero.
template <class A>
class Footprint {
 public:
  int pixel = 0;
  A weight = 0;

  __device__ Footprint(const Samples<A>& samples, int pixels)
      : samples_(samples), pixels_(pixels) {}

  // Moves to the next pixel, if there is one. A sample lies between two, and so leaves a part of
  // its weight for the step after the one that takes it.
  __device__ bool advance() {
    while (next_ < samples_.near && is_outside()) ++next_;
    if (!has_leftover_ && next_ == samples_.near) return false;
    pixel = has_leftover_ ? pixel + 1 : pixel_before();
    weight = leftover_;
    leftover_ = 0, has_leftover_ = false;
    for (; next_ < samples_.near && !is_outside() && pixel_before() == pixel; ++next_) {
      const A fraction = position() - pixel;
      weight += 1 - fraction;
      has_leftover_ = pixel + 1 < pixels_;
      if (has_leftover_) leftover_ += fraction;
    }
    return true;
  }

 private:
  // All three are of the next sample. If it is NaN, it gives pixel 0 a weight of NaN.
  __device__ bool is_outside() const { return samples_[next_] < -1 || samples_[next_] > pixels_; }
  __device__ A position() const { return minimum(maximum(samples_[next_], A(0)), A(pixels_ - 1)); }
  __device__ int pixel_before() const { return fmax(position(), A(0)); }

  const Samples<A>& samples_;
  int pixels_, next_ = 0;
  A leftover_ = 0;
  bool has_leftover_ = false;
};

// Calls visit(offset, weight) for the pixels of which a bin is the weighted sum. Samples share
// their corners, so these are up to four times fewer.
template <class A, class T, class Visit>
__device__ void for_footprint(const Boxes<A>& boxes, RoiAlignment how, const Pixel& bin,
                              const int (&bins)[kSpatialAxes], const Images<T>& images,
                              Visit visit) {
  const Samples<A> down(boxes, how, bin, 0, bins[1], images.height());
  const Samples<A> across(boxes, how, bin, 1, bins[2], images.width());
  const A share = 1 / (down.count * across.count);
  for (Footprint<A> row(down, images.height()); row.advance();) {
    for (Footprint<A> column(across, images.width()); column.advance();) {
      visit(images.offset(row.pixel, column.pixel), share * row.weight * column.weight);
    }
  }
}

template <class T>
struct Align {
  using A = Compute<T>;
  Boxes<A> boxes;
  RoiAlignment how;
  Images<T> x, out;

  __device__ void operator()(const Pixel& bin) const {
    A totals[kChannelsPerRound] = {};
    if (int64_t image; boxes.owners.find(bin.image, image)) {
      for_footprint(boxes, how, bin, out.sizes, x, [&](int offset, A weight) {
#pragma unroll
        for (int k = 0; k < kChannelsPerRound; ++k) {
          totals[k] += weight * widen(x.plane(image, bin.channel(k))[offset]);
        }
      });
    }
    out.store(bin, totals);
  }
};

template <class A>
struct AlignGradient {
  Boxes<A> boxes;
  RoiAlignment how;
  Images<A> dout, dx;

  __device__ void operator()(const Pixel& bin) const {
    int64_t image;
    if (!boxes.owners.find(bin.image, image)) return;
    A incoming[kChannelsPerRound];
#pragma unroll
    for (int k = 0; k < kChannelsPerRound; ++k) incoming[k] = dout(bin, k);
    for_footprint(boxes, how, bin, dout.sizes, dx, [&](int offset, A weight) {
#pragma unroll
      for (int k = 0; k < kChannelsPerRound; ++k) {
        if (bin.has(k)) atomic_add(dx.plane(image, bin.channel(k)) + offset, weight * incoming[k]);
      }
    });
  }
};

template <class A>
struct PoolLargest {
  Boxes<A> boxes;
  Images<A> x, out;
  Images<int64_t> argmax;

  __device__ Run pixels(const Pixel& bin, int axis) const {
    const A origin = round(boxes.start(bin, axis) * boxes.scale);
    const A length = fmax(round(boxes.stop(bin, axis) * boxes.scale) - origin + 1, A(1));
    const A size = length / out.sizes[axis + 1], at = bin.at[axis + 1];
    return run_within(origin + floor(at * size), origin + ceil((at + 1) * size),
                      A(x.sizes[axis + 1]));
  }

  __device__ void operator()(const Pixel& bin) const {
    int64_t image;
    const Run rows = boxes.owners.find(bin.image, image) ? pixels(bin, 0) : Run{0, 0};
    const Run columns = pixels(bin, 1);
    A largest[kChannelsPerRound] = {};
    int where[kChannelsPerRound];
#pragma unroll
    for (int& each : where) each = -1;
    for (int row = rows.first; row < rows.end; ++row) {
      for (int column = columns.first; column < columns.end; ++column) {
#pragma unroll
        for (int k = 0; k < kChannelsPerRound; ++k) {
          const A value = x.plane(image, bin.channel(k))[x.offset(row, column)];
          if (where[k] >= 0 && !(value > largest[k]) && !is_nan(value)) continue;
          largest[k] = value;
          where[k] = row * x.width() + column;
        }
      }
    }
    out.store(bin, largest);
    argmax.store(bin, where);
  }
};

template <class A>
struct LargestGradient {
  Owners owners;
  Images<int64_t> argmax;
  Images<A> dout, dx;

  __device__ void operator()(const Pixel& bin) const {
    int64_t image;
    if (!owners.find(bin.image, image)) return;
    for (int k = 0; k < kChannelsPerRound && bin.has(k); ++k) {
      const int64_t where = argmax(bin, k);
      if (where < 0) continue;
      atomic_add(
          dx.plane(image, bin.channel(k)) + dx.offset(where / dx.width(), where % dx.width()),
          dout(bin, k));
    }
  }
};

// Reads the images into the bins, or adds the bins' gradients to the images'.
template <class A>
struct PoolByPosition {
  Boxes<A> boxes;
  Images<A> images, bins;
  bool backward;

  __device__ Run pixels(const Pixel& bin, int axis) const {
    const A origin = rounded_product(round(boxes.start(bin, axis)), boxes.scale);
    const A length = rounded_product(round(boxes.stop(bin, axis)) + 1, boxes.scale) - origin;
    const A size = fmax(length, A(kLeastPsroiSide)) / bins.sizes[axis + 1], at = bin.at[axis + 1];
    return run_within(floor(rounded_product(at, size) + origin),
                      ceil(rounded_product(at + 1, size) + origin), A(images.sizes[axis + 1]));
  }

  __device__ void operator()(const Pixel& bin) const {
    int64_t image;
    const Run rows = boxes.owners.find(bin.image, image) ? pixels(bin, 0) : Run{0, 0};
    const Run columns = pixels(bin, 1);
    const A area = fmax(A(rows.length()) * columns.length(), A(1));
#pragma unroll 1
    for (int k = 0; k < kChannelsPerRound && bin.has(k); ++k) {
      const int channel =
          (bin.channel(k) * bins.height() + bin.row()) * bins.width() + bin.column();
      A total = backward ? bins(bin, k) / area : 0;
      for (int row = rows.first; row < rows.end; ++row) {
        for (int column = columns.first; column < columns.end; ++column) {
          A& pixel = images.plane(image, channel)[images.offset(row, column)];
          backward ? atomic_add(&pixel, total) : void(total += pixel);
        }
      }
      if (!backward) bins(bin, k) = total / area;
    }
  }
};

// Paddle also has these ops for int32.
DType floating(DType dtype) { return is_floating(dtype) ? dtype : DType::kFloat64; }
DType working_dtype(DType dtype) { return compute_dtype(floating(dtype)); }

// With channels last, a warp takes one bin, and its reads and atomics are neighbours. That is worth
// a transposed copy unless the bins read less than the copy would.
ChannelOrder order_for_bins(const View& images, const View& bins) {
  const bool pays = images.shape[1] >= kWarpSize && bins.numel() * kPixelsPerBin >= images.numel();
  return pays ? ChannelOrder::kLast : channel_order(images);
}

// Calls pool(x, out) on views of that order and dtype.
template <class Pool>
void pool_as(Context& ctx, ChannelOrder order, DType dtype, const View& x, const View& out,
             Pool pool) {
  const View result = staging_for(ctx, out, order, dtype);
  pool(arranged(ctx, x, order, dtype), result);
  copy(ctx, result, out);
}

// Calls add(dout, totals, A{}) on views of the type A that the gradient is summed in.
template <class Add>
void spread_gradient(Context& ctx, ChannelOrder order, const View& dout, const View& dx, Add add) {
  if (dx.empty()) return;
  const DType dtype = working_dtype(dx.dtype);
  const View totals = staging_for(ctx, dx, order, dtype);
  fill(ctx, 0, totals);
  if (!dout.empty()) {
    const View incoming = arranged(ctx, dout, order, dtype);
    dispatch<WideFloats>(dtype, [&](auto zero) { add(incoming, totals, zero); });
  }
  copy(ctx, totals, dx);
}

}  // namespace

void ops::roi_align(Context& ctx, const View& x, const Regions& regions, RoiAlignment how,
                    const View& out) {
  if (x.empty()) return fill(ctx, 0, out);
  pool_as(ctx, order_for_bins(x, out), floating(x.dtype), x, out,
          [&](const View& images, const View& bins) {
            dispatch<Floats>(images.dtype, [&](auto zero) {
              using T = decltype(zero);
              for_pixels(ctx, bins,
                         Align<T>{{ctx, regions}, how, Images<T>(images), Images<T>(bins)});
            });
          });
}

void ops::roi_align_grad(Context& ctx, const View& dout, const Regions& regions, RoiAlignment how,
                         const View& dx) {
  spread_gradient(ctx, order_for_bins(dx, dout), dout, dx,
                  [&](const View& bins, const View& images, auto zero) {
                    using A = decltype(zero);
                    for_pixels(
                        ctx, bins,
                        AlignGradient<A>{{ctx, regions}, how, Images<A>(bins), Images<A>(images)});
                  });
}

void ops::roi_pool(Context& ctx, const View& x, const Regions& regions, const View& out,
                   const View& argmax) {
  const ChannelOrder order = order_for_bins(x, out);
  const View places = staging_for(ctx, argmax, order);
  pool_as(ctx, order, working_dtype(x.dtype), x, out, [&](const View& images, const View& bins) {
    dispatch<WideFloats>(images.dtype, [&](auto zero) {
      using A = decltype(zero);
      for_pixels(ctx, bins,
                 PoolLargest<A>{
                     {ctx, regions}, Images<A>(images), Images<A>(bins), Images<int64_t>(places)});
    });
  });
  copy(ctx, places, argmax);
}

void ops::roi_pool_grad(Context& ctx, const View& dout, const Regions& regions, const View& argmax,
                        const View& dx) {
  spread_gradient(ctx, channel_order(dx), dout, dx,
                  [&](const View& bins, const View& images, auto zero) {
                    using A = decltype(zero);
                    for_pixels(ctx, bins,
                               LargestGradient<A>{{ctx, regions.counts, regions.boxes.shape[0]},
                                                  Images<int64_t>(argmax),
                                                  Images<A>(bins),
                                                  Images<A>(images)});
                  });
}

void ops::psroi_pool(Context& ctx, const View& x, const Regions& regions, const View& out) {
  pool_as(ctx, channel_order(x), working_dtype(x.dtype), x, out,
          [&](const View& images, const View& bins) {
            dispatch<WideFloats>(images.dtype, [&](auto zero) {
              using A = decltype(zero);
              for_pixels(
                  ctx, bins,
                  PoolByPosition<A>{{ctx, regions}, Images<A>(images), Images<A>(bins), false});
            });
          });
}

void ops::psroi_pool_grad(Context& ctx, const View& dout, const Regions& regions, const View& dx) {
  spread_gradient(
      ctx, channel_order(dx), dout, dx, [&](const View& bins, const View& images, auto zero) {
        using A = decltype(zero);
        for_pixels(ctx, bins,
                   PoolByPosition<A>{{ctx, regions}, Images<A>(images), Images<A>(bins), true});
      });
}

}  // namespace nvgpu
