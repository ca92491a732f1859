#include "headers/math/min_max_kernel.h"
#include "headers/math/power_kernel.h"
#include "headers/math/sum_kernel.h"
#include "kernels/nn/pool_windows.cuh"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/indexing.h"
#include "kernels/primitives/map.cuh"

namespace nvgpu {
namespace {

using namespace pooling;

// The largest input so far.
template <class A>
struct Best {
  A value;
  int index;  // -1 before any input

  // Inputs arrive in order, so a tie keeps the first.
  __device__ void consider(A candidate, int where) {
    if (index < 0 || (!(candidate <= value) && !is_nan(value))) value = candidate, index = where;
  }

  __device__ Best operator+(const Best& other) const {
    Best first = index < other.index ? *this : other;
    const Best second = index < other.index ? other : *this;
    first.consider(second.value, second.index);
    return first;
  }
};

template <class T, class Lanes>
struct Maximum {
  static constexpr int N = Lanes::kCount;
  const T* x;
  T* out;
  int32_t* index;

  Maximum(const View& x, const View& out, const View& index)
      : x(x.as<T>()), out(out.as<T>()), index(index.as<int32_t>()) {}

  __device__ void operator()(const Geometry& geometry, const Cell& cell, bool writes) const {
    const Lanes lanes(geometry, cell);
    // With `ceil_mode` a window can lie wholly in the padding, and Paddle then gives -FLT_MAX.
    Best<Compute<T>> best[N];
#pragma unroll
    for (auto& each : best) each = {std::numeric_limits<float>::lowest(), -1};
    geometry.for_each_input(cell, [&](int64_t offset, int where) {
      const Pack<T, N> values = lanes.load(Side::kInputs, x + offset);
#pragma unroll
      for (int lane = 0; lane < N; ++lane) best[lane].consider(widen(values[lane]), where);
    });
#pragma unroll 1
    for (int distance = 1; distance < cell.threads; distance *= 2) {
#pragma unroll
      for (auto& each : best) each = each + shuffle_xor(each, distance);
    }
    Pack<T, N> values;
    Pack<int32_t, N> indices;
#pragma unroll
    for (int lane = 0; lane < N; ++lane) {
      values[lane] = convert<T>(best[lane].value), indices[lane] = best[lane].index;
    }
    if (writes && out) lanes.store(Side::kOutputs, out + cell.offset, values);
    if (writes && index) lanes.store(Side::kOutputs, index + cell.offset, indices);
  }
};

template <class T, int N>
__device__ Pack<T, N> scaled(const Compute<T> (&sums)[N], Compute<T> factor = 1) {
  Pack<T, N> values;
#pragma unroll
  for (int lane = 0; lane < N; ++lane) values[lane] = convert<T>(sums[lane] * factor);
  return values;
}

// Each input collects from the windows that hold it, so there are no atomics and results repeat.
template <class T, class Lanes>
struct MaximumGrad {
  static constexpr int N = Lanes::kCount;
  const int32_t* index;
  const T* dout;
  T* dx;

  MaximumGrad(const View& index, const View& dout, const View& dx)
      : index(index.as<int32_t>()), dout(dout.as<T>()), dx(dx.as<T>()) {}

  __device__ void operator()(const Geometry& geometry, const Cell& cell, bool writes) const {
    const Lanes lanes(geometry, cell);
    const int own = geometry.input_index(cell.at[0], cell.at[1], cell.at[2]);
    Compute<T> sums[N] = {};
    geometry.for_each_reader(cell, [&](int64_t offset, int, int, int) {
      const Pack<int32_t, N> winners = lanes.load(Side::kOutputs, index + offset);
      const Pack<T, N> gradients = lanes.load(Side::kOutputs, dout + offset);
#pragma unroll
      for (int lane = 0; lane < N; ++lane) {
        sums[lane] += winners[lane] == own ? widen(gradients[lane]) : 0;
      }
    });
    if (writes) lanes.store(Side::kInputs, dx + cell.offset, scaled<T>(sums));
  }
};

enum class Total { kSum, kAverage };

template <class T, class Lanes>
struct Sum {
  static constexpr int N = Lanes::kCount;
  using A = Compute<T>;
  const T* x;
  T* out;
  Total total;

  Sum(const View& x, const View& out, Total total) : x(x.as<T>()), out(out.as<T>()), total(total) {}

  __device__ void operator()(const Geometry& geometry, const Cell& cell, bool writes) const {
    const Lanes lanes(geometry, cell);
    A sums[N] = {};
    geometry.for_each_input(cell, [&](int64_t offset, int) {
      const Pack<T, N> values = lanes.load(Side::kInputs, x + offset);
#pragma unroll
      for (int lane = 0; lane < N; ++lane) sums[lane] += widen(values[lane]);
    });
#pragma unroll 1
    for (int distance = 1; distance < cell.threads; distance *= 2) {
#pragma unroll
      for (A& sum : sums) sum += shuffle_xor(sum, distance);
    }
    const int count = total == Total::kSum ? 1 : geometry.count(cell.at[0], cell.at[1], cell.at[2]);
    if (writes) lanes.store(Side::kOutputs, out + cell.offset, scaled<T>(sums, A(1) / count));
  }
};

template <class T, class Lanes>
struct SumGrad {
  static constexpr int N = Lanes::kCount;
  using A = Compute<T>;
  const T* dout;
  T* dx;
  Total total;

  SumGrad(const View& dout, const View& dx, Total total)
      : dout(dout.as<T>()), dx(dx.as<T>()), total(total) {}

  __device__ void operator()(const Geometry& geometry, const Cell& cell, bool writes) const {
    const Lanes lanes(geometry, cell);
    A sums[N] = {};
    geometry.for_each_reader(cell, [&](int64_t offset, int z, int y, int x) {
      const Pack<T, N> gradients = lanes.load(Side::kOutputs, dout + offset);
      const A share = total == Total::kSum ? 1 : A(1) / geometry.count(z, y, x);
#pragma unroll
      for (int lane = 0; lane < N; ++lane) sums[lane] += widen(gradients[lane]) * share;
    });
    if (writes) lanes.store(Side::kInputs, dx + cell.offset, scaled<T>(sums));
  }
};

// Runs Body<T, Lanes>(arguments...) at each cell of one side. float64 is not worth a second kernel.
template <template <class, class> class Body, class... Arguments>
void run(Context& ctx, DType dtype, const Geometry& geometry, Side side,
         const Arguments&... arguments) {
  dispatch<Floats>(dtype, [&](auto zero) {
    using T = decltype(zero);
    if constexpr (sizeof(T) < sizeof(double)) {
      using Packed = AcrossChannels<kLanesOf<T>>;
      if (geometry.channels % Packed::kCount == 0) {
        return for_each_cell<Packed>(ctx, geometry, side, Body<T, Packed>(arguments...));
      }
    }
    for_each_cell<AcrossImages>(ctx, geometry, side, Body<T, AcrossImages>(arguments...));
  });
}

void sum_pool(Context& ctx, const View& x, const PoolWindows& windows, Total total,
              const View& out) {
  if (x.empty() || out.empty()) return fill(ctx, 0, out);
  const ChannelOrder order = channel_order(x);
  const Geometry geometry(windows, x.shape, out.shape, order);
  const View input = arranged(ctx, x, order), result = staging_for(ctx, out, order);
  run<Sum>(ctx, x.dtype, geometry, Side::kOutputs, input, result, total);
  copy(ctx, result, out);
}

void sum_pool_grad(Context& ctx, const View& dout, const PoolWindows& windows, Total total,
                   const View& dx) {
  if (dx.empty() || dout.empty()) return fill(ctx, 0, dx);
  const ChannelOrder order = channel_order(dx);
  const Geometry geometry(windows, dx.shape, dout.shape, order);
  const View dy = arranged(ctx, dout, order, dx.dtype), result = staging_for(ctx, dx, order);
  run<SumGrad>(ctx, dx.dtype, geometry, Side::kInputs, dy, result, total);
  copy(ctx, result, dx);
}

// A reduction spreads one large window over many more threads.
bool is_global(const PoolWindows& windows, const View& input, const View& output) {
  return windows.kind == PoolWindows::kAdaptive && !input.empty() &&
         output.numel() == input.shape[0] * input.shape[1];
}

// As [batch, channel, position].
Dims planes(const View& view) {
  return {view.shape[0], view.shape[1], view.shape.range(2, view.rank()).product()};
}

void scatter_in_planes(Context& ctx, const View& values, const View& index, ScatterMode mode,
                       const View& out) {
  require(index.shape == values.shape, "indices of shape ", index.shape,
          " do not fit values of shape ", values.shape);
  scatter(ctx, constant(ctx, 0, out.dtype), 2, reshaped(ctx, index, planes(index)),
          reshaped(ctx, values, planes(values)), mode, out.reshape(planes(out)),
          Negatives::kRefuse);
}

// A weight of 0 stays 0, even beside an infinite power.
struct WeightedPower {
  static constexpr int kLanes = 1;
  double exponent;

  template <class A>
  __device__ A operator()(A base, A weight) const {
    return weight == 0 ? 0 : weight * pow(base, static_cast<A>(exponent));
  }
};

// A window of zeros has no derivative, and passes no gradient.
struct RootGrad {
  static constexpr int kLanes = 1;
  double p;

  template <class A>
  __device__ A operator()(A out, A dout) const {
    return out == 0 && p != 1 ? 0 : dout * pow(out, static_cast<A>(1 - p));
  }
};

}  // namespace

void ops::max_pool(Context& ctx, const View& x, const PoolWindows& windows, const OptionalView& out,
                   const OptionalView& index) {
  const View& any_result = out ? *out : *index;
  if (x.empty() || any_result.empty()) {
    // Paddle's two kernels differ on the maximum of nothing.
    if (out) fill(ctx, index ? not_a_number<double>() : 0, *out);
    if (index) fill(ctx, 0, *index);
    return;
  }
  if (is_global(windows, x, any_result)) {
    if (out) max(ctx, x, *out);
    if (index) argmax(ctx, x, *index);
    return;
  }
  const ChannelOrder order = channel_order(x);
  const Geometry geometry(windows, x.shape, any_result.shape, order);
  const View input = arranged(ctx, x, order);
  const View values = out ? staging_for(ctx, *out, order) : View{};
  const View winners = index ? staging_for(ctx, *index, order, DType::kInt32) : View{};
  run<Maximum>(ctx, x.dtype, geometry, Side::kOutputs, input, values, winners);
  if (out) copy(ctx, values, *out);
  if (index) copy(ctx, winners, *index);
}

void ops::max_pool_grad(Context& ctx, const View& x, const View& dout, const PoolWindows& windows,
                        const View& dx) {
  const View index = scratch_in(ctx, channel_order(x), DType::kInt32, dout.shape);
  max_pool(ctx, x, windows, {}, index);
  max_pool_grad_by_index(ctx, index, dout, windows, dx);
}

void ops::max_pool_grad_by_index(Context& ctx, const View& index, const View& dout,
                                 const PoolWindows& windows, const View& dx) {
  if (dx.empty() || dout.empty()) return fill(ctx, 0, dx);
  // The phase may have been drawn at random, and is gone.
  if (windows.kind == PoolWindows::kFractional) {
    return scatter_in_planes(ctx, dout, index, ScatterMode::kAdd, dx);
  }
  const ChannelOrder order = channel_order(dx);
  const Geometry geometry(windows, dx.shape, dout.shape, order);
  const View winners = arranged(ctx, index, order, DType::kInt32);
  const View dy = arranged(ctx, dout, order, dx.dtype), result = staging_for(ctx, dx, order);
  run<MaximumGrad>(ctx, dx.dtype, geometry, Side::kInputs, winners, dy, result);
  copy(ctx, result, dx);
}

void ops::average_pool(Context& ctx, const View& x, const PoolWindows& windows, const View& out) {
  // Paddle's average of nothing is NaN, except that of sliding windows in three dimensions.
  if (x.empty() && (x.rank() == 4 || windows.kind != PoolWindows::kSliding)) {
    return fill(ctx, not_a_number<double>(), out);
  }
  is_global(windows, x, out) ? mean(ctx, x, out) : sum_pool(ctx, x, windows, Total::kAverage, out);
}

void ops::average_pool_grad(Context& ctx, const View& dout, const PoolWindows& windows,
                            const View& dx) {
  if (is_global(windows, dx, dout)) return mean_grad(ctx, dout, dx);
  sum_pool_grad(ctx, dout, windows, Total::kAverage, dx);
}

void ops::lp_pool(Context& ctx, const View& x, const PoolWindows& windows, double p,
                  const View& out) {
  const DType dtype = compute_dtype(x.dtype);
  const View powers = ctx.scratch(dtype, x.shape), sums = ctx.scratch(dtype, out.shape);
  pow(ctx, converted(ctx, x, dtype), p, powers);
  sum_pool(ctx, powers, windows, Total::kSum, sums);
  pow(ctx, sums, 1 / p, sums);
  copy(ctx, sums, out);
}

// Each window gives dout * (x / out)^(p - 1), and the power of x is common to them.
void ops::lp_pool_grad(Context& ctx, const View& x, const View& out, const View& dout,
                       const PoolWindows& windows, double p, const View& dx) {
  const DType dtype = compute_dtype(x.dtype);
  const View weights = ctx.scratch(dtype, out.shape), sums = ctx.scratch(dtype, x.shape);
  map<WideFloats>(ctx, RootGrad{p}, weights, converted(ctx, out, dtype),
                  converted(ctx, dout, dtype));
  sum_pool_grad(ctx, weights, windows, Total::kSum, sums);
  map<WideFloats>(ctx, WeightedPower{p - 1}, sums, converted(ctx, x, dtype), sums);
  copy(ctx, sums, dx);
}

void ops::unpool(Context& ctx, const View& x, const View& index, const View& out) {
  scatter_in_planes(ctx, x, index, ScatterMode::kAssign, out);
}

void ops::unpool_grad(Context& ctx, const View& index, const View& dout, const View& dx) {
  gather(ctx, reshaped(ctx, dout, planes(dout)), 2, reshaped(ctx, index, planes(index)),
         dx.reshape(planes(dx)), Negatives::kRefuse);
}

}  // namespace nvgpu
