#include "headers/math/arithmetic_kernel.h"
#include "headers/vision/grid_sample_kernel.h"
#include "kernels/primitives/sum_to.h"
#include "kernels/vision/sampling.cuh"

namespace nvgpu {
namespace {

View coordinates_as_channels(const View& grid) { return grid.move_axis(grid.rank() - 1, 1); }

// A position in pixels, and its derivative by the grid's coordinate.
template <class A>
struct Position {
  A at, slope;
};

// Out of line, to keep fmod's loop away from the common case.
template <class A>
__device__ __attribute__((noinline)) Position<A> reflected(Position<A> position, A edge, A span) {
  if (span == 0) return {0, 0};
  const A beyond = position.at - edge, phase = fmod(fabs(beyond), 2 * span);
  const bool returning = phase > span;
  return {edge + (returning ? 2 * span - phase : phase),
          returning == (beyond < 0) ? position.slope : -position.slope};
}

template <class A>
__device__ Position<A> locate(A coordinate, int size, GridSampling how) {
  const A edge = how.align_corners ? 0 : A(-0.5), span = size - how.align_corners;
  Position<A> position{(coordinate + 1) * (span / 2) + edge, span / 2};
  if (how.padding == GridSampling::kZeros) return position;
  if (how.padding == GridSampling::kReflection) position = reflected(position, edge, span);
  if (position.at <= 0) return {0, 0};
  return position.at >= size - 1 ? Position<A>{A(size - 1), 0} : position;
}

// Mixed precision may pair half-precision images with a grid in float.
template <class T, int R>
struct Grid {
  using A = Compute<T>;
  GridSampling how;
  bool is_wide;
  Images<T> narrow;
  Images<A> wide;

  Grid(const View& channels, GridSampling how)
      : how(how), is_wide(channels.dtype == kDType<A>), narrow(channels), wide(channels) {}

  __device__ Position<A> position(const Pixel& pixel, int d,
                                  const int (&sizes)[kSpatialAxes]) const {
    const int offset = wide.offset(pixel.at);
    const A coordinate = !kIsHalf<T> || is_wide
                             ? wide.plane(pixel.image, R - 1 - d)[offset]
                             : widen(narrow.plane(pixel.image, R - 1 - d)[offset]);
    return locate(coordinate, sizes[kSpatialAxes - R + d], how);
  }

  template <class Element>
  __device__ Corners<A, R> corners(const Pixel& pixel, const Images<Element>& images) const {
    A point[R];
#pragma unroll
    for (int d = 0; d < R; ++d) point[d] = position(pixel, d, images.sizes).at;
    return {images, point, how.nearest};
  }
};

template <class T, int R>
struct Sample {
  Grid<T, R> grid;
  Images<T> x, out;

  __device__ void operator()(Pixel& pixel) const {
    const auto corners = grid.corners(pixel, x);
    do {
      Compute<T> values[kChannelsPerRound];
#pragma unroll
      for (int k = 0; k < kChannelsPerRound; ++k) {
        values[k] = corners.value(x.plane(pixel.image, pixel.channel(k)));
      }
      out.store(pixel, values);
    } while (pixel.next_round());
  }
};

template <class T, int R>
struct SampledImageGradient {
  Grid<T, R> grid;
  Images<T> dout;
  Images<Compute<T>> dx;

  __device__ void operator()(Pixel& pixel) const {
    const auto corners = grid.corners(pixel, dx);
    do {
      Compute<T> incoming[kChannelsPerRound];
#pragma unroll
      for (int k = 0; k < kChannelsPerRound; ++k) incoming[k] = widen(dout(pixel, k));
#pragma unroll
      for (int k = 0; k < kChannelsPerRound; ++k) {
        if (pixel.has(k)) corners.add(dx.plane(pixel.image, pixel.channel(k)), incoming[k]);
      }
    } while (pixel.next_round());
  }
};

// A thread sums over all the channels. If `dx` has data, it adds to that on the way.
template <class T, int R>
struct GridGradient {
  using A = Compute<T>;
  Grid<T, R> grid;
  Images<T> x, dout;
  Images<A> dgrid, dx;
  int channels;

  __device__ void operator()(Pixel pixel) const {
    const auto read = grid.corners(pixel, x), written = grid.corners(pixel, dx);
    pixel.channel_count = channels;
    A totals[R] = {};
    do {
      A incoming[kChannelsPerRound];
#pragma unroll
      for (int k = 0; k < kChannelsPerRound; ++k) {
        incoming[k] = widen(dout(pixel, k));
#pragma unroll
        for (int d = 0; d < R; ++d) {
          const A term = incoming[k] * read.slope(x.plane(pixel.image, pixel.channel(k)), d);
          totals[d] += pixel.has(k) ? term : 0;
        }
      }
#pragma unroll
      for (int k = 0; k < kChannelsPerRound; ++k) {
        if (!dx.data || !pixel.has(k)) continue;
        written.add(dx.plane(pixel.image, pixel.channel(k)), incoming[k]);
      }
    } while (pixel.next_round());
#pragma unroll
    for (int d = 0; d < R; ++d) {
      dgrid.plane(pixel.image, R - 1 - d)[dgrid.offset(pixel.at)] =
          totals[d] * grid.position(pixel, d, x.sizes).slope;
    }
  }
};

// Calls the visitor with the Grid for images of `dtype`.
template <class Visitor>
void dispatch_grid(Context& ctx, DType dtype, View grid, GridSampling how, Visitor visitor) {
  if (grid.dtype != dtype) grid = converted(ctx, grid, compute_dtype(dtype));
  const View channels = coordinates_as_channels(grid);
  dispatch<Floats>(dtype, [&](auto zero) {
    using T = decltype(zero);
    grid.rank() == 4 ? visitor(Grid<T, 2>(channels, how)) : visitor(Grid<T, 3>(channels, how));
  });
}

template <class T, int R>
void sample(Context& ctx, const Grid<T, R>& grid, const View& x, const View& out) {
  for_pixels(ctx, out, Sample<T, R>{grid, Images<T>(x), Images<T>(out)});
}

template <class T, int R>
void image_gradient(Context& ctx, const Grid<T, R>& grid, const View& dout, const View& dx) {
  accumulate_gradient(ctx, dx, [&](const View& totals) {
    for_pixels(ctx, dout,
               SampledImageGradient<T, R>{grid, Images<T>(dout), Images<Compute<T>>(totals)});
  });
}

template <class T, int R>
void grid_gradient(Context& ctx, const Grid<T, R>& grid, const View& x, const View& dout,
                   const View& dgrid, const OptionalView& dx_totals) {
  using A = Compute<T>;
  const View exact = dgrid.dtype == kDType<A> ? dgrid : ctx.scratch(kDType<A>, dgrid.shape);
  const View channels = coordinates_as_channels(exact);
  const Images<A> dx(dx_totals.value_or(View::dense(nullptr, kDType<A>, x.shape)));
  for_pixels(ctx, channels.slice(1, 0, 1),
             GridGradient<T, R>{grid, Images<T>(x), Images<T>(dout), Images<A>(channels), dx,
                                static_cast<int>(x.shape[1])});
  copy(ctx, exact, dgrid);
}

// out[channel] = theta[channel] . (x, y, [z,] 1), or that vector itself without a theta.
template <class A>
struct MovePoint {
  const A* theta;
  Images<A> out;
  int rank;
  bool align_corners;

  __device__ A regular(const Pixel& pixel, int axis) const {
    const int span = out.sizes[axis] - align_corners;
    return span == 0 ? 0 : A(2 * pixel.at[axis] + 1 - out.sizes[axis]) / span;
  }

  __device__ void operator()(const Pixel& pixel) const {
    const A point[] = {regular(pixel, 2), regular(pixel, 1), rank == 3 ? regular(pixel, 0) : 1, 1};
    A values[kChannelsPerRound] = {};
#pragma unroll
    for (int k = 0; k < kChannelsPerRound; ++k) {
      const int64_t row = (pixel.image * rank + pixel.channel(k)) * (rank + 1);
#pragma unroll
      for (int d = 0; d <= kSpatialAxes; ++d) {
        if (d <= rank) values[k] += point[d] * (theta ? theta[row + d] : A(d == pixel.channel(k)));
      }
    }
    out.store(pixel, values);
  }
};

void move_points(Context& ctx, const void* theta, bool align_corners, const View& grid) {
  const View channels = coordinates_as_channels(grid);
  dispatch<WideFloats>(grid.dtype, [&](auto zero) {
    using A = decltype(zero);
    for_pixels(ctx, channels,
               MovePoint<A>{static_cast<const A*>(theta), Images<A>(channels), grid.rank() - 2,
                            align_corners});
  });
}

}  // namespace

void ops::grid_sample(Context& ctx, const View& x, const View& grid, GridSampling how,
                      const View& out) {
  if (x.empty()) return fill(ctx, 0, out);
  dispatch_grid(ctx, x.dtype, grid, how, [&](const auto& points) { sample(ctx, points, x, out); });
}

void ops::grid_sample_grad(Context& ctx, const View& x, const View& grid, const View& dout,
                           GridSampling how, const OptionalView& dx, const OptionalView& dgrid) {
  const bool grid_matters = dgrid && !how.nearest && !x.empty();
  if (dgrid && !grid_matters) fill(ctx, 0, *dgrid);
  // Neighbouring threads' atomics should go to neighbouring addresses, so both gradients can come
  // from one pass only if channels come first.
  dispatch_grid(ctx, x.dtype, grid, how, [&](const auto& points) {
    if (grid_matters && dx && channel_order(*dx) == ChannelOrder::kFirst) {
      return accumulate_gradient(ctx, *dx, [&](const View& totals) {
        grid_gradient(ctx, points, x, dout, *dgrid, totals);
      });
    }
    if (grid_matters) grid_gradient(ctx, points, x, dout, *dgrid, std::nullopt);
    if (dx) image_gradient(ctx, points, arranged(ctx, dout, channel_order(*dx)), *dx);
  });
}

void ops::affine_grid(Context& ctx, const View& theta, bool align_corners, const View& grid) {
  const DType dtype = compute_dtype(grid.dtype);
  const View exact = grid.dtype == dtype ? grid : ctx.scratch(dtype, grid.shape);
  move_points(ctx, converted(ctx, theta, dtype).data, align_corners, exact);
  copy(ctx, exact, grid);
}

// Not a matrix product, which TF32 would round to three digits.
void ops::affine_grid_grad(Context& ctx, const View& dgrid, bool align_corners,
                           const View& dtheta) {
  const DType dtype = compute_dtype(dgrid.dtype);
  const int64_t rank = dgrid.rank() - 2, count = dgrid.shape.range(1, rank + 1).product();
  const View points = ctx.scratch(dtype, dgrid.shape.with(0, 1).with(rank + 1, rank + 1));
  move_points(ctx, nullptr, align_corners, points);
  const View terms = ctx.scratch(dtype, {dgrid.shape[0], count, rank, rank + 1});
  multiply(ctx, reshaped(ctx, converted(ctx, dgrid, dtype), terms.shape.with(3, 1)),
           points.reshape({1, count, 1, rank + 1}), terms);
  sum_to(ctx, terms, dtheta.unsqueeze(1));
}

}  // namespace nvgpu
