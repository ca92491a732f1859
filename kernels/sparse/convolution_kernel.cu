#include <algorithm>

#include "headers/sparse/convolution_kernel.h"
#include "kernels/device/numbers/math.cuh"
#include "kernels/libraries/gemm.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/dispatch.cuh"
#include "kernels/primitives/faults.cuh"
#include "kernels/primitives/for_range.cuh"
#include "kernels/primitives/sparse_rows.h"

namespace nvgpu {
namespace {

constexpr int kMostAxes = 3;
// Bounds the memory of the gathered windows, and is enough to fill the GPU.
constexpr int64_t kMostGatheredBytes = 256 << 20;

struct Reach {
  struct Axis {
    int64_t length, out_length;
    int size, padding, dilation, stride;
  };
  const int64_t* keys;
  int taps, rank;
  Axis axes[kMostAxes];
  int64_t* reached;

  __device__ void operator()(int64_t i) const {
    int64_t rest = keys[i / taps], key = 0, step = 1;
    int tap = i % taps;
    bool lands = true;
    for (int d = rank - 1; d >= 0; --d) {
      const Axis& axis = axes[d];
      const int64_t place = rest % axis.length + axis.padding - tap % axis.size * axis.dilation;
      lands &= place >= 0 && place % axis.stride == 0 && place / axis.stride < axis.out_length;
      key += place / axis.stride * step;
      step *= axis.out_length, rest /= axis.length, tap /= axis.size;
    }
    reached[i] = lands ? key + rest * step : -1;
  }
};

struct Link {
  const int64_t* places;
  int taps;
  int *of_outputs, *of_inputs;
  ValueCheck is_alone;

  __device__ void operator()(int64_t i) const {
    const int output = of_inputs[i] = places[i];
    if (output >= 0)
      is_alone(atomicExch(&of_outputs[int64_t{output} * taps + i % taps],
                          static_cast<int>(i / taps)) < 0,
               i / taps);
  }
};

// Calls use(first, windows) for runs of the table's rows, where `windows` is [rows, taps *
// channels].
template <class Use>
void with_windows(Context& ctx, const View& table, const View& x, Use use) {
  const int64_t count = table.shape[0], taps = table.shape[1], channels = x.shape[1];
  const int64_t runs = ceil_div(count * taps * channels * size_of(x.dtype), kMostGatheredBytes),
                most = ceil_div(count, std::max<int64_t>(runs, 1));
  const View room = ctx.scratch(x.dtype, {most * taps, channels});
  for (int64_t first = 0; first < count; first += most) {
    const int64_t rows = std::min(most, count - first);
    const View windows = room.slice(0, 0, rows * taps);
    take_rows(ctx, x, table.slice(0, first, rows).flatten(), windows);
    use(first, windows.reshape({rows, taps * channels}));
  }
}

void convolve(Context& ctx, const View& table, const View& x, const View& weights, bool allow_tf32,
              const View& out) {
  const View matrix =
      reshaped(ctx, weights, {weights.shape[0] * weights.shape[1], weights.shape[2]});
  with_windows(ctx, table, x, [&](int64_t first, const View& windows) {
    gemm(ctx, windows, matrix, out.slice(0, first, windows.shape[0]),
         {std::nullopt, false, 1, allow_tf32});
  });
}

struct Taps {
  const int* table;
  int64_t taps, channels;

  // Visits the same channel of each neighbour.
  template <class Visit>
  __device__ void operator()(int64_t i, Visit visit) const {
    for (int64_t tap = 0; tap < taps; ++tap) {
      const int64_t other = table[i / channels * taps + tap];
      if (other >= 0) visit(other * channels + i % channels);
    }
  }
};

template <class T>
struct MaxPool {
  Taps inputs;
  const T* x;
  T* out;

  __device__ void operator()(int64_t i) const {
    Compute<T> peak = -infinity<Compute<T>>();
    inputs(i, [&](int64_t at) { peak = maximum(peak, widen(x[at])); });
    out[i] = convert<T>(peak);
  }
};

template <class T>
struct MaxPoolGrad {
  Taps outputs;
  const T *x, *out, *dout;
  T* dx;

  __device__ void operator()(int64_t i) const {
    Compute<T> total = 0;
    outputs(i, [&](int64_t at) { total += widen(out[at]) == widen(x[i]) ? widen(dout[at]) : 0; });
    dx[i] = convert<T>(total);
  }
};

}  // namespace

View ops::reached_keys(Context& ctx, const Pattern& x, const SparseWindow& window,
                       const Dims& out_shape) {
  const View reached = ctx.scratch(DType::kInt64, {x.count(), window.taps()});
  Reach reach{x.keys.as<int64_t>(),
              static_cast<int>(window.taps()),
              window.sizes.size(),
              {},
              reached.as<int64_t>()};
  for (int d = 0; d < reach.rank; ++d) {
    const auto of = [&](const Dims& numbers) { return static_cast<int>(numbers[d]); };
    reach.axes[d] = {x.shape[d + 1],      out_shape[d + 1],     of(window.sizes),
                     of(window.paddings), of(window.dilations), of(window.strides)};
  }
  for_range(ctx, reached.numel(), reach);
  return reached;
}

Pattern ops::reached_pattern(Context& ctx, const View& reached, const Dims& out_shape) {
  // With one -1 for certain, the first key is never a real one.
  const View keys =
      grouped(ctx, joined(ctx, reached.flatten(), constant(ctx, -1, DType::kInt64).at_least_1d()))
          .keys;
  return {out_shape, keys.slice(0, 1, keys.numel() - 1), true};
}

void ops::find_neighbours(Context& ctx, const Pattern& x, const View& reached, const Pattern& out,
                          const Neighbours& neighbours) {
  require(std::max(x.count(), out.count()) <= INT32_MAX, "there may be 2^31 entries at most");
  fill(ctx, -1, neighbours.of_outputs);
  for_range(ctx, reached.numel(),
            Link{places_in(ctx, out, reached).as<int64_t>(),
                 static_cast<int>(reached.shape[1]),
                 neighbours.of_outputs.as<int>(),
                 neighbours.of_inputs.as<int>(),
                 {ctx, "the input must be coalesced, but another entry has the place of entry"}});
}

void ops::sparse_convolution(Context& ctx, const Neighbours& neighbours, const View& x,
                             const View& weights, bool allow_tf32, const View& out) {
  convolve(ctx, neighbours.of_outputs, x, weights, allow_tf32, out);
}

void ops::sparse_convolution_grad(Context& ctx, const Neighbours& neighbours, const View& x,
                                  const View& weights, const View& dout, bool allow_tf32,
                                  const OptionalView& dx, const OptionalView& dweights) {
  if (dx) convolve(ctx, neighbours.of_inputs, dout, weights.transpose(1, 2), allow_tf32, *dx);
  if (!dweights) return;
  const View total =
      ctx.scratch(compute_dtype(x.dtype), {weights.shape[0] * weights.shape[1], weights.shape[2]});
  fill(ctx, 0, total);
  with_windows(ctx, neighbours.of_outputs, x, [&](int64_t first, const View& windows) {
    gemm(ctx, windows.transpose(0, 1), dout.slice(0, first, windows.shape[0]), total,
         {std::nullopt, true, 1, allow_tf32});
  });
  copy(ctx, total.reshape(dweights->shape), *dweights);
}

void ops::sparse_max_pool(Context& ctx, const Neighbours& neighbours, const View& x,
                          const View& out) {
  dispatch<Floats>(x.dtype, [&](auto zero) {
    using T = decltype(zero);
    for_range(
        ctx, out.numel(),
        MaxPool<T>{{neighbours.of_outputs.as<int>(), neighbours.of_outputs.shape[1], x.shape[1]},
                   x.as<T>(),
                   out.as<T>()});
  });
}

void ops::sparse_max_pool_grad(Context& ctx, const Neighbours& neighbours, const View& x,
                               const View& out, const View& dout, const View& dx) {
  dispatch<Floats>(x.dtype, [&](auto zero) {
    using T = decltype(zero);
    for_range(
        ctx, dx.numel(),
        MaxPoolGrad<T>{{neighbours.of_inputs.as<int>(), neighbours.of_inputs.shape[1], x.shape[1]},
                       x.as<T>(),
                       out.as<T>(),
                       dout.as<T>(),
                       dx.as<T>()});
  });
}

}  // namespace nvgpu
