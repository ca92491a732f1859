#pragma once

// Layer norm for rows of whole packs that fit in the registers of one block.

#include <algorithm>

#include "headers/nn/channel_order.h"
#include "kernels/device/group.cuh"
#include "kernels/device/numbers/math.cuh"
#include "kernels/nn/row_norm.cuh"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/launch.cuh"

namespace nvgpu::tuned_layer_norm {

using TunedTypes = Types<float, bfloat16, float16>;

// To `arranged` and `staging_for`, a matrix's columns are its channels.
constexpr ChannelOrder kRowMajor = ChannelOrder::kFirst;

// The backward kernel needs 128 registers a thread, so a multiprocessor holds this many threads.
constexpr int kWidestGroup = 512;

// Four loads in flight per thread fill the memory pipeline.
constexpr int kForwardPacks = 4;

// Each column costs a backward thread two running sums, besides two rows of x and dout.
constexpr int kBackwardColumns = 16;

// A scale or a bias, in the data's type or in float.
template <class T>
struct PackedParameter {
  static constexpr int N = kLanesOf<T>;
  const void* data = nullptr;
  bool is_float = true;

  PackedParameter(Context& ctx, const OptionalView& view) {
    if (!view) return;
    is_float = view->dtype != kDType<T>;
    data = arranged(ctx, *view, kRowMajor, is_float ? DType::kFloat32 : kDType<T>).data;
  }

  __device__ Pack<float, N> load(int column, float if_absent) const {
    if (data && is_float) return load_pack<N>(static_cast<const float*>(data) + column);
    Pack<T, N> narrow;
    if (data) narrow = load_pack<N>(static_cast<const T*>(data) + column);
    Pack<float, N> values;
#pragma unroll
    for (int lane = 0; lane < N; ++lane) values[lane] = data ? widen(narrow[lane]) : if_absent;
    return values;
  }
};

// `width` threads share a row, and each takes every width-th pack.
struct RowShape {
  int64_t rows;
  int length, width;

  // At least eight threads abreast, so that a load covers whole cache lines.
  RowShape(const View& x, int lanes, int packs_per_thread)
      : rows(x.shape[0]),
        length(x.shape[1]),
        width(std::max(
            power_of_two_covering(ceil_div(length, lanes * packs_per_thread), kWidestGroup),
            power_of_two_covering(length / lanes, 8))) {}

  // Calls visit(k, column) for each of this thread's packs of `row`.
  template <int kPacks, int N, class Visit>
  __device__ void for_each_pack(int64_t row, Visit visit) const {
#pragma unroll
    for (int k = 0; k < kPacks; ++k) {
      const int column = (k * width + (threadIdx.x & (width - 1))) * N;
      if (row < rows && column < length) visit(k, column);
    }
  }
};

template <class T>
__global__ void __launch_bounds__(kWidestGroup)
    forward_kernel(RowShape shape, RowNorm<float> norm, const T* x, PackedParameter<T> scale,
                   PackedParameter<T> bias, T* out) {
  constexpr int N = kLanesOf<T>;
  const GroupPlace place = group_place(shape.width);
  const int64_t row = place.group, start = row * shape.length;
  const auto for_each_pack = [&](auto visit) { shape.for_each_pack<kForwardPacks, N>(row, visit); };
  WordsOf<Pack<T, N>> words[kForwardPacks];
  for_each_pack([&](int k, int column) { words[k] = load_words<N>(x + start + column); });

  const auto average_of = [&](auto term) {
    float sum = 0;
    for_each_pack([&](int k, int) {
      const Pack<T, N> values = unpack<T, N>(words[k]);
#pragma unroll
      for (int lane = 0; lane < N; ++lane) sum += term(widen(values[lane]));
    });
    return norm.average(group_reduce(sum, shape.width, Plus{}));
  };
  const float mean = norm.is_centred() ? average_of(Identity{}) : 0;
  const float variance = average_of([=](float value) { return (value - mean) * (value - mean); });
  if (row < shape.rows && place.lane == 0) norm.save(row, mean, variance);

  const Standardizer<float> standardize = norm.standardizer(mean, variance);
  for_each_pack([&](int k, int column) {
    const Pack<float, N> gain = scale.load(column, 1), shift = bias.load(column, 0);
    const Pack<T, N> values = unpack<T, N>(words[k]);
    Pack<T, N> result;
#pragma unroll
    for (int lane = 0; lane < N; ++lane) {
      result[lane] = convert<T>(standardize(widen(values[lane])) * gain[lane] + shift[lane]);
    }
    store_pack(out + start + column, result);
  });
}

// Each group of threads takes many rows, and meanwhile sums the parameter gradients of its columns
// in registers. Each block leaves a row of `partials` for the scale, and then one for the bias.
template <class T, int kPacks>
__global__ void __launch_bounds__(kWidestGroup)
    backward_kernel(RowShape shape, RowNorm<float> norm, const T* x, PackedParameter<T> scale,
                    const T* dout, T* dx, float* partials) {
  constexpr int N = kLanesOf<T>;
  struct Row {
    WordsOf<Pack<T, N>> x[kPacks], dout[kPacks];
    RowNorm<float>::Saved statistics;
  };
  const auto load_row = [&](int64_t row, Row& loaded) {
    loaded.statistics = norm.load(min(row, shape.rows - 1));
    shape.for_each_pack<kPacks, N>(row, [&](int k, int column) {
      loaded.x[k] = load_words<N>(x + row * shape.length + column);
      loaded.dout[k] = load_words<N>(dout + row * shape.length + column);
    });
  };
  const int groups = blockDim.x / shape.width, group = threadIdx.x / shape.width;
  const int64_t step = int64_t{gridDim.x} * groups;
  Pack<float, N> dscale[kPacks] = {}, dbias[kPacks] = {};
  Row next;
  load_row(int64_t{blockIdx.x} * groups + group, next);

#pragma unroll 1
  for (int64_t top = int64_t{blockIdx.x} * groups; top < shape.rows; top += step) {
    const int64_t row = top + group;
    const Row current = next;
    load_row(row + step, next);  // so that memory stays busy during the barriers
    const Standardizer<float> standardize = norm.standardizer(current.statistics);

    GradientSums<float> sums;
    shape.for_each_pack<kPacks, N>(row, [&](int k, int column) {
      const Pack<float, N> gain = scale.load(column, 1);
      const Pack<T, N> xs = unpack<T, N>(current.x[k]), dys = unpack<T, N>(current.dout[k]);
#pragma unroll
      for (int lane = 0; lane < N; ++lane) {
        const float dy = widen(dys[lane]);
        const float weighted = dy * standardize(widen(xs[lane]));
        dscale[k][lane] += weighted;
        dbias[k][lane] += dy;
        sums = sums + GradientSums<float>{dy * gain[lane], weighted * gain[lane]};
      }
    });
    if (!dx) continue;
    const GradientSums<float> averages = norm.averages(group_reduce(sums, shape.width, Plus{}));
    shape.for_each_pack<kPacks, N>(row, [&](int k, int column) {
      const Pack<float, N> gain = scale.load(column, 1);
      const Pack<T, N> xs = unpack<T, N>(current.x[k]), dys = unpack<T, N>(current.dout[k]);
      Pack<T, N> result;
#pragma unroll
      for (int lane = 0; lane < N; ++lane) {
        result[lane] = convert<T>(
            input_gradient(standardize, averages, widen(xs[lane]), widen(dys[lane]) * gain[lane]));
      }
      store_pack(dx + row * shape.length + column, result);
    });
  }
  if (!partials) return;

  float* const shared = dynamic_shared<float>();
  const auto sum_over_groups = [&](const Pack<float, N>* own, float* totals) {
    __syncthreads();
    shape.for_each_pack<kPacks, N>(
        0, [&](int k, int column) { store_pack(shared + group * shape.length + column, own[k]); });
    __syncthreads();
    for (int column = threadIdx.x; column < shape.length; column += blockDim.x) {
      float total = 0;
      for (int g = 0; g < groups; ++g) total += shared[g * shape.length + column];
      totals[column] = total;
    }
  };
  sum_over_groups(dscale, partials + int64_t{blockIdx.x} * 2 * shape.length);
  sum_over_groups(dbias, partials + (int64_t{blockIdx.x} * 2 + 1) * shape.length);
}

// Adds up the `count` blocks' partials. A block has 32 x 32 threads, and takes 32 columns.
static __global__ void __launch_bounds__(kMaxBlockSize)
    sum_partials_kernel(const float* partials, int count, int length, NormVector dscale,
                        NormVector dbias) {
  __shared__ float sums[kWarpSize][kWarpSize];
  const int x = threadIdx.x % kWarpSize, y = threadIdx.x / kWarpSize;
  const int column = blockIdx.x * kWarpSize + x;
  float sum = 0;
  if (column < 2 * length) {
#pragma unroll 4
    for (int i = y; i < count; i += kWarpSize) sum += partials[i * 2 * length + column];
  }
  sums[y][x] = sum;
  __syncthreads();
  if (y > 0 || column >= 2 * length) return;
  for (int i = 1; i < kWarpSize; ++i) sum += sums[i][x];
  column < length ? dscale.set(column, sum) : dbias.set(column - length, sum);
}

inline bool accepts(const View& x, int columns_per_thread) {
  return x.dtype != DType::kFloat64 && x.shape[1] * size_of(x.dtype) % kPackBytes == 0 &&
         x.shape[1] <= kWidestGroup * columns_per_thread;
}
inline bool accepts_forward(const View& x) {
  return accepts(x, kForwardPacks * kPackBytes / size_of(x.dtype));
}
inline bool accepts_backward(const View& x) { return accepts(x, kBackwardColumns); }

inline void forward(Context& ctx, const View& x, const OptionalView& scale,
                    const OptionalView& bias, const RowNorm<float>& norm, const View& out) {
  const View input = arranged(ctx, x, kRowMajor);
  const View staging = staging_for(ctx, out, kRowMajor, x.dtype);
  dispatch<TunedTypes>(x.dtype, [&](auto zero) {
    using T = decltype(zero);
    const RowShape shape(x, kLanesOf<T>, kForwardPacks);
    const int threads = std::max(shape.width, kBlockSize / 2);
    launch(ctx, forward_kernel<T>, {ceil_div(shape.rows, threads / shape.width), threads}, shape,
           norm, input.as<T>(), {ctx, scale}, {ctx, bias}, staging.as<T>());
  });
  copy(ctx, staging, out);
}

inline void backward(Context& ctx, const View& x, const OptionalView& scale, const View& dout,
                     const RowNorm<float>& norm, const OptionalView& dx, const OptionalView& dscale,
                     const OptionalView& dbias) {
  const View input = arranged(ctx, x, kRowMajor);
  const View dy = arranged(ctx, dout, kRowMajor, x.dtype);
  const View staging = dx ? staging_for(ctx, *dx, kRowMajor) : View{};
  const int lanes = kPackBytes / size_of(x.dtype);
  const RowShape shape(x, lanes, kBackwardColumns / lanes);
  const int threads = std::max(shape.width, kBlockSize), groups = threads / shape.width;
  const int64_t blocks =
      std::min<int64_t>(ceil_div(shape.rows, groups), ctx.sm_count * (kWidestGroup / threads));
  float* const partials =
      dscale || dbias ? ctx.scratch_array<float>(blocks * 2 * shape.length) : nullptr;

  dispatch<TunedTypes>(x.dtype, [&](auto zero) {
    using T = decltype(zero);
    // In float32 the last pack makes registers spill, so rows that leave it empty, as those of 768
    // do, take a kernel without it.
    constexpr int kPacks = kBackwardColumns / kLanesOf<T>,
                  kFewer = kIsHalf<T> ? kPacks : kPacks - 1;
    const bool fewer_serve = shape.length <= kFewer * lanes * shape.width;
    launch(ctx, fewer_serve ? backward_kernel<T, kFewer> : backward_kernel<T, kPacks>,
           {blocks, threads, groups * shape.length * sizeof(float)}, shape, norm, input.as<T>(),
           {ctx, scale}, dy.as<T>(), staging.as<T>(), partials);
  });
  if (dx) copy(ctx, staging, *dx);
  if (!partials) return;
  launch(ctx, sum_partials_kernel, {ceil_div(2 * shape.length, kWarpSize), kMaxBlockSize}, partials,
         blocks, shape.length, NormVector(dscale, shape.length, "scale's gradient"),
         NormVector(dbias, shape.length, "bias's gradient"));
}

}  // namespace nvgpu::tuned_layer_norm
