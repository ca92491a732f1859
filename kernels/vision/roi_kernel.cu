// Rounding decides which pixels a bin has when its edge falls on theirs, so the products that place
// it are rounded one by one, as on the CPU.

#include "headers/vision/roi_kernel.h"
#include "kernels/primitives/numbers/rounded_product.cuh"
#include "kernels/vision/owners.cuh"
#include "kernels/vision/sampling.cuh"

namespace nvgpu {
namespace {

// In pixels. Paddle's psroi_pool gives a box no less, so that every bin has a pixel.
constexpr double kLeastPsroiSide = 0.1;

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
      : owners(ctx, regions.counts),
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

  __device__ A operator[](int i) const { return start + i * step; }
};

// Calls visit(corners, share) for each sample of a bin. Those up to a pixel outside the image read
// its edge, and the rest count as zeros.
template <class A, class T, class Visit>
__device__ void for_samples(const Boxes<A>& boxes, RoiAlignment how, const Pixel& bin,
                            const int (&bins)[kSpatialAxes], const Images<T>& images, Visit visit) {
  const Samples<A> down(boxes, how, bin, 0, bins[1], images.height());
  const Samples<A> across(boxes, how, bin, 1, bins[2], images.width());
  const A height = images.height(), width = images.width(), share = 1 / (down.count * across.count);
#pragma unroll 1
  for (int i = 0; i < down.near; ++i) {
#pragma unroll 1
    for (int j = 0; j < across.near; ++j) {
      const A y = down[i], x = across[j];
      if (y < -1 || y > height || x < -1 || x > width) continue;
      const A point[] = {minimum(maximum(y, A(0)), height - 1),
                         minimum(maximum(x, A(0)), width - 1)};
      visit(Corners<A, 2>(images, point), share);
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
      for_samples(boxes, how, bin, out.sizes, x, [&](const Corners<A, 2>& corners, A share) {
#pragma unroll
        for (int k = 0; k < kChannelsPerRound; ++k) {
          totals[k] += share * corners.value(x.plane(image, bin.channel(k)));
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
    for_samples(boxes, how, bin, dout.sizes, dx, [&](const Corners<A, 2>& corners, A share) {
#pragma unroll 1
      for (int k = 0; k < kChannelsPerRound && bin.has(k); ++k) {
        corners.add(dx.plane(image, bin.channel(k)), share * dout(bin, k));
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
#pragma unroll 1
    for (int k = 0; k < kChannelsPerRound && bin.has(k); ++k) {
      A largest = 0;
      int64_t where = -1;
      for (int row = rows.first; row < rows.end; ++row) {
        for (int column = columns.first; column < columns.end; ++column) {
          const A value = x.plane(image, bin.channel(k))[x.offset(row, column)];
          if (where >= 0 && !(value > largest) && !is_nan(value)) continue;
          largest = value;
          where = int64_t{row} * x.width() + column;
        }
      }
      out(bin, k) = largest;
      argmax(bin, k) = where;
    }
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

using ComputeTypes = Types<float, double>;

// Paddle also has these ops for int32.
DType floating(DType dtype) { return is_floating(dtype) ? dtype : DType::kFloat64; }
DType working_dtype(DType dtype) { return compute_dtype(floating(dtype)); }

// Calls pool(x, out) on views of `dtype`.
template <class Pool>
void pool_as(Context& ctx, DType dtype, const View& x, const View& out, Pool pool) {
  const View result = out.dtype == dtype ? out : ctx.scratch(dtype, out.shape);
  pool(converted(ctx, x, dtype), result);
  copy(ctx, result, out);
}

// Calls add(dout, totals, A{}) on views of the type A that the gradient is summed in.
template <class Add>
void spread_gradient(Context& ctx, const View& dout, const View& dx, Add add) {
  if (dx.empty()) return;
  const DType dtype = working_dtype(dx.dtype);
  const ChannelOrder order = channel_order(dx);
  const View totals = staging_for(ctx, dx, order, dtype);
  fill(ctx, 0, totals);
  if (!dout.empty()) {
    const View incoming = arranged(ctx, dout, order, dtype);
    dispatch<ComputeTypes>(dtype, [&](auto zero) { add(incoming, totals, zero); });
  }
  copy(ctx, totals, dx);
}

}  // namespace

void ops::roi_align(Context& ctx, const View& x, const Regions& regions, RoiAlignment how,
                    const View& out) {
  if (x.empty()) return fill(ctx, 0, out);
  pool_as(ctx, floating(x.dtype), x, out, [&](const View& images, const View& bins) {
    dispatch<Floats>(images.dtype, [&](auto zero) {
      using T = decltype(zero);
      for_pixels(ctx, bins, Align<T>{{ctx, regions}, how, Images<T>(images), Images<T>(bins)});
    });
  });
}

void ops::roi_align_grad(Context& ctx, const View& dout, const Regions& regions, RoiAlignment how,
                         const View& dx) {
  spread_gradient(ctx, dout, dx, [&](const View& bins, const View& images, auto zero) {
    using A = decltype(zero);
    for_pixels(ctx, bins,
               AlignGradient<A>{{ctx, regions}, how, Images<A>(bins), Images<A>(images)});
  });
}

void ops::roi_pool(Context& ctx, const View& x, const Regions& regions, const View& out,
                   const View& argmax) {
  pool_as(ctx, working_dtype(x.dtype), x, out, [&](const View& images, const View& bins) {
    dispatch<ComputeTypes>(images.dtype, [&](auto zero) {
      using A = decltype(zero);
      for_pixels(ctx, bins,
                 PoolLargest<A>{
                     {ctx, regions}, Images<A>(images), Images<A>(bins), Images<int64_t>(argmax)});
    });
  });
}

void ops::roi_pool_grad(Context& ctx, const View& dout, const Regions& regions, const View& argmax,
                        const View& dx) {
  spread_gradient(ctx, dout, dx, [&](const View& bins, const View& images, auto zero) {
    using A = decltype(zero);
    for_pixels(
        ctx, bins,
        LargestGradient<A>{
            {ctx, regions.counts}, Images<int64_t>(argmax), Images<A>(bins), Images<A>(images)});
  });
}

void ops::psroi_pool(Context& ctx, const View& x, const Regions& regions, const View& out) {
  pool_as(ctx, working_dtype(x.dtype), x, out, [&](const View& images, const View& bins) {
    dispatch<ComputeTypes>(images.dtype, [&](auto zero) {
      using A = decltype(zero);
      for_pixels(ctx, bins,
                 PoolByPosition<A>{{ctx, regions}, Images<A>(images), Images<A>(bins), false});
    });
  });
}

void ops::psroi_pool_grad(Context& ctx, const View& dout, const Regions& regions, const View& dx) {
  spread_gradient(ctx, dout, dx, [&](const View& bins, const View& images, auto zero) {
    using A = decltype(zero);
    for_pixels(ctx, bins,
               PoolByPosition<A>{{ctx, regions}, Images<A>(images), Images<A>(bins), true});
  });
}

}  // namespace nvgpu
