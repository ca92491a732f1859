// Every filter is a banded matrix along each axis. A tiny kernel writes these out, and one kernel
// applies them, or their transposes for the gradient.

#include <algorithm>
#include <array>

#include "headers/vision/interpolate_kernel.h"
#include "kernels/device/binary_search.cuh"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/for_range.cuh"
#include "kernels/primitives/map.cuh"
#include "kernels/vision/pixels.cuh"

namespace nvgpu {
namespace {

// A pixel that sums more terms than this is cheaper to compute one axis at a time.
constexpr double kMostTermsAtOnce = 64;

// The pixels that one pixel is made from, both ends included.
struct Reach {
  int first, last;
};

// Keys's cubic, whose slope at distance 1 is `a`.
__device__ double cubic(double distance, double a) {
  const double x = fabs(distance);
  if (x < 1) return ((a + 2) * x - (a + 3)) * x * x + 1;
  return x < 2 ? a * (x - 1) * (x - 2) * (x - 2) : 0;
}

struct AxisFilter {
  Interpolation::Filter filter = Interpolation::kNearest;
  bool antialias = false, rounds = false;
  double step = 1, shift = 0;
  int inputs = 1, outputs = 1;

  bool changes_nothing() const { return inputs == outputs && (step == 1 || inputs == 1); }
  __host__ __device__ double stretch() const { return antialias && step > 1 ? step : 1; }
  __host__ __device__ double radius() const {
    return filter == Interpolation::kNearest
               ? 0.5
               : stretch() * (filter == Interpolation::kCubic ? 2 : 1);
  }

  // Fused explicitly, so that it is rounded alike wherever it is inlined, and on the emulator.
  __device__ double position(int o) const { return fma(o + shift, step, -shift); }
  __device__ int inside(double i) const { return fmin(fmax(i, 0.0), inputs - 1.0); }

  // In float, as Paddle and PyTorch compute it: its rounding decides which pixel is taken.
  __device__ int nearest(int o) const {
    const float at = static_cast<float>(step) * o;
    return min(static_cast<int>(rounds ? roundf(at) : at), inputs - 1);
  }

  __device__ Reach reach(int o) const {
    if (filter == Interpolation::kNearest) return {nearest(o), nearest(o)};
    // A position just under a whole number would round up to one when the radius is added.
    const double centre = antialias ? position(o) : floor(position(o));
    return {inside(floor(centre - radius()) + 1), inside(floor(centre + radius()))};
  }

  // The edge pixels stand in for those beyond them, unless antialiasing, which leaves those out.
  __device__ double weight(int o, int i) const {
    if (filter == Interpolation::kNearest) return 1;
    const auto at = [&](double pixel) {
      const double distance = (pixel - position(o)) / stretch();
      return filter == Interpolation::kCubic ? cubic(distance, antialias ? -0.5 : -0.75)
                                             : fmax(1 - fabs(distance), 0.0);
    };
    if (antialias) return at(i);
    double total = 0;
    for (int k = 1 - radius(); k <= radius(); ++k) {
      const double pixel = floor(position(o)) + k;
      if (inside(pixel) == i) total += at(pixel);
    }
    return total;
  }
};

using AxisFilters = std::array<AxisFilter, kSpatialAxes>;

AxisFilters axis_filters(const Interpolation& how, const View& input, const View& output) {
  const Images<char> in(input), out(output);
  AxisFilters filters;
  const int first = kSpatialAxes - how.steps.size();
  for (int axis = first; axis < kSpatialAxes; ++axis) {
    filters[axis] = {how.filter, how.antialias,  how.rounds,     how.steps[axis - first],
                     how.shift,  in.sizes[axis], out.sizes[axis]};
  }
  return filters;
}

// The matrix of one axis, or the identity if it has no data. An output's inputs are consecutive,
// so each has a slot of its own at its index modulo the band's width, a power of two.
template <class A>
struct Band {
  Reach* reaches = nullptr;
  A* weights = nullptr;
  int width = 1;
  bool transposed = false;

  __device__ A& entry(int o, int i) const {
    return weights[int64_t{o} * width + (i & (width - 1))];
  }
  __device__ Reach reach(int own) const { return reaches ? reaches[own] : Reach{own, own}; }
  __device__ A weight(int own, int other) const {
    return reaches ? entry(transposed ? other : own, transposed ? own : other) : A(1);
  }
};

template <class A>
struct WriteBand {
  AxisFilter filter;
  Band<A> band;

  __device__ void operator()(int64_t pixel) const {
    if (pixel < filter.outputs) write_row(pixel);
    if (!band.transposed || pixel >= filter.inputs) return;
    const int before =
        count_leading(filter.outputs, [&](int o) { return filter.reach(o).last < pixel; });
    const int until =
        count_leading(filter.outputs, [&](int o) { return filter.reach(o).first <= pixel; });
    band.reaches[pixel] = {before, until - 1};
  }

  __device__ void write_row(int o) const {
    const Reach reach = filter.reach(o);
    if (!band.transposed) band.reaches[o] = reach;
    double total = 0;
    for (int i = reach.first; i <= reach.last; ++i) total += filter.weight(o, i);
    for (int i = reach.first; i <= reach.last; ++i) {
      band.entry(o, i) = total == 0 ? 0 : filter.weight(o, i) / total;
    }
  }
};

template <class A>
Band<A> band_of(Context& ctx, const AxisFilter& filter, bool transposed) {
  if (filter.changes_nothing()) return {};
  const int taps = std::min<double>(ceil(2 * filter.radius()) + 1, filter.inputs);
  const int width = power_of_two_covering(taps, 1 << 30);
  const int longer = std::max(filter.inputs, filter.outputs);
  const Band<A> band{ctx.scratch_array<Reach>(longer),
                     ctx.scratch_array<A>(int64_t{filter.outputs} * width), width, transposed};
  for_range(ctx, longer, WriteBand<A>{filter, band});
  return band;
}

template <class In, class Out>
struct ApplyBands {
  using A = Compute<In>;
  Images<In> in;
  Images<Out> out;
  Band<A> bands[kSpatialAxes];

  __device__ void operator()(const Pixel& pixel) const {
    const Reach deep = bands[0].reach(pixel.at[0]), high = bands[1].reach(pixel.at[1]),
                wide = bands[2].reach(pixel.at[2]);
    const In* planes[kChannelsPerRound];
#pragma unroll
    for (int k = 0; k < kChannelsPerRound; ++k) planes[k] = in.plane(pixel.image, pixel.channel(k));

    A totals[kChannelsPerRound] = {};
#pragma unroll 1
    for (int d = deep.first; d <= deep.last; ++d) {
      const A of_layer = bands[0].weight(pixel.at[0], d);
#pragma unroll 1
      for (int h = high.first; h <= high.last; ++h) {
        const A of_row = of_layer * bands[1].weight(pixel.at[1], h);
#pragma unroll 2
        for (int w = wide.first; w <= wide.last; ++w) {
          const A weight = of_row * bands[2].weight(pixel.at[2], w);
          const int offset = in.offset({d, h, w});
#pragma unroll
          for (int k = 0; k < kChannelsPerRound; ++k) {
            totals[k] += weight * widen(planes[k][offset]);
          }
        }
      }
    }
    out.store(pixel, totals);
  }
};

// ApplyBands for the common case of two rows and two columns, which stay in registers.
template <class T>
struct ApplyBilinear {
  using A = Compute<T>;
  Images<T> in, out;
  Band<A> rows, columns;

  __device__ void operator()(Pixel& pixel) const {
    const Reach high = rows.reach(pixel.row()), wide = columns.reach(pixel.column());
    // At an edge both ends are one pixel. Halves keep it infinite, where 1 and 0 would give NaN.
    const A upper = high.first == high.last ? A(0.5) : rows.entry(pixel.row(), high.first);
    const A left = wide.first == wide.last ? A(0.5) : columns.entry(pixel.column(), wide.first);
    const A lower = 1 - upper, right = 1 - left;
    const int corners[] = {in.offset(high.first, wide.first), in.offset(high.first, wide.last),
                           in.offset(high.last, wide.first), in.offset(high.last, wide.last)};
    do {
      A values[kChannelsPerRound];
#pragma unroll
      for (int k = 0; k < kChannelsPerRound; ++k) {
        const T* const plane = in.plane(pixel.image, pixel.channel(k));
        values[k] = upper * (left * widen(plane[corners[0]]) + right * widen(plane[corners[1]])) +
                    lower * (left * widen(plane[corners[2]]) + right * widen(plane[corners[3]]));
      }
      out.store(pixel, values);
    } while (pixel.next_round());
  }
};

void apply_bilinear(Context& ctx, const View& in, const AxisFilters& filters, const View& out) {
  dispatch<Floats>(in.dtype, [&](auto zero) {
    using T = decltype(zero);
    for_pixels(
        ctx, out,
        ApplyBilinear<T>{Images<T>(in), Images<T>(out), band_of<Compute<T>>(ctx, filters[1], false),
                         band_of<Compute<T>>(ctx, filters[2], false)});
  });
}

// `out` has the dtype of `in`, or the one that it computes in.
void apply_at_once(Context& ctx, const View& in, const AxisFilters& filters, bool transposed,
                   const View& out) {
  const auto run = [&](auto in_zero, auto out_zero) {
    ApplyBands<decltype(in_zero), decltype(out_zero)> op{
        Images<decltype(in_zero)>(in), Images<decltype(out_zero)>(out), {}};
    for (int axis = 0; axis < kSpatialAxes; ++axis) {
      op.bands[axis] = band_of<Compute<decltype(in_zero)>>(ctx, filters[axis], transposed);
    }
    for_pixels(ctx, out, op);
  };
  dispatch<Floats>(in.dtype, [&](auto zero) {
    out.dtype == in.dtype ? run(zero, zero) : run(zero, widen(zero));
  });
}

void apply_filters(Context& ctx, View in, const AxisFilters& filters, bool transposed,
                   const View& out) {
  double terms = 1;
  for (const AxisFilter& filter : filters) {
    if (filter.changes_nothing()) continue;
    terms *= 2 * filter.radius() * (transposed ? 1.0 * filter.outputs / filter.inputs : 1);
  }
  if (terms <= kMostTermsAtOnce) return apply_at_once(ctx, in, filters, transposed, out);

  for (int d = 2; d < in.rank(); ++d) {
    const int axis = kSpatialAxes - in.rank() + d;
    if (filters[axis].changes_nothing()) continue;
    AxisFilters alone;
    alone[axis] = filters[axis];
    const View partial =
        scratch_in(ctx, channel_order(in), compute_dtype(in.dtype), in.shape.with(d, out.shape[d]));
    apply_at_once(ctx, in, alone, transposed, partial);
    in = partial;
  }
  copy(ctx, in, out);
}

template <class T>
struct TakeNearest {
  Images<T> in, out;
  AxisFilter filters[kSpatialAxes];

  __device__ void operator()(Pixel& pixel) const {
    const int offset = in.offset({filters[0].nearest(pixel.at[0]), filters[1].nearest(pixel.at[1]),
                                  filters[2].nearest(pixel.at[2])});
    do {
      T values[kChannelsPerRound];
#pragma unroll
      for (int k = 0; k < kChannelsPerRound; ++k) {
        values[k] = in.plane(pixel.image, pixel.channel(k))[offset];
      }
      out.store(pixel, values);
    } while (pixel.next_round());
  }
};

void take_nearest(Context& ctx, const View& x, const AxisFilters& filters, const View& out) {
  const int last = x.rank() - 1;
  View from = as_bits(x).move_axis(1, last), to = as_bits(out).move_axis(1, last);
  widen_elements(from, to);
  from = from.move_axis(last, 1), to = to.move_axis(last, 1);
  dispatch<Bits>(to.dtype, [&](auto zero) {
    using T = decltype(zero);
    for_pixels(
        ctx, to,
        TakeNearest<T>{Images<T>(from), Images<T>(to), {filters[0], filters[1], filters[2]}});
  });
}

// Prepares a result for being cut to an integer.
struct BeforeCutting {
  static constexpr int kLanes = 1;
  // Weights that sum to a hair under 1 must not turn a flat 255 into 254.
  static constexpr double kHair = 1e-6;
  bool to_nearest_byte;

  __device__ double operator()(double x) const {
    return to_nearest_byte ? fmin(fmax(x + 0.5, 0.0), 255.0) : x + copysign(kHair, x);
  }
};

}  // namespace

void ops::interpolate(Context& ctx, const View& x, const Interpolation& how, const View& out) {
  if (out.empty()) return;
  if (x.shape == out.shape) return copy(ctx, x, out);
  require(!x.empty(), "there is nothing in shape ", x.shape, " to resize to ", out.shape);
  const AxisFilters filters = axis_filters(how, x, out);
  if (how.filter == Interpolation::kNearest) return take_nearest(ctx, x, filters, out);
  if (is_floating(x.dtype)) {
    const bool bilinear = how.filter == Interpolation::kLinear && !how.antialias && x.rank() == 4;
    return bilinear ? apply_bilinear(ctx, x, filters, out)
                    : apply_filters(ctx, x, filters, false, out);
  }

  const View exact = scratch_in(ctx, channel_order(out), DType::kFloat64, out.shape);
  apply_filters(ctx, converted(ctx, x, exact.dtype), filters, false, exact);
  map<Types<double>>(ctx, BeforeCutting{how.antialias}, exact, exact);
  copy(ctx, exact, out);
}

void ops::interpolate_grad(Context& ctx, const View& dout, const Interpolation& how,
                           const View& dx) {
  if (dout.empty() || dx.empty()) return fill(ctx, 0, dx);
  if (dout.shape == dx.shape) return copy(ctx, dout, dx);
  apply_filters(ctx, unaliased(ctx, dout, dx), axis_filters(how, dx, dout), true, dx);
}

}  // namespace nvgpu
