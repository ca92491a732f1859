// Depthwise convolution of channels-last tensors. It has too little arithmetic for tensor cores,
// and cuDNN runs it several times slower than memory allows. Each thread takes a pack of channels.

#include <algorithm>

#include "kernels/device/numbers/pack.cuh"
#include "kernels/nn/convolution/depthwise.cuh"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/for_range.cuh"
#include "kernels/primitives/sum_to.h"

namespace nvgpu {
namespace {

using namespace depthwise;

// Neighbouring results that share each load of a weight.
constexpr int kStrip = 4;

// Neighbouring taps that share loads. With a stride and a dilation of one the window "slides", and
// they share those of x too.
constexpr int kTapsPerThread = 3;

// As many as stay resident, so that the weight's gradient takes one wave.
template <bool kSliding>
constexpr int kThreadsPerMultiprocessor = kSliding ? 512 : 768;

// Fewer positions than this would not pay for a thread's partial sums.
constexpr int kLeastPositions = 32;

template <class T, int N>
using Words = WordsOf<Pack<T, N>>;

// Positions in the padding hold zeros.
template <int N, class T>
__device__ Words<T, N> load_or_zero(const T* row, int column, int channels) {
  return column < 0 ? Words<T, N>{} : load_words<N>(row + column * channels);
}

template <class T, int N>
__device__ Pack<float, N> widened(const Words<T, N>& words) {
  const auto narrow = bit_cast<Pack<T, N>>(words);
  Pack<float, N> values;
#pragma unroll
  for (int lane = 0; lane < N; ++lane) values[lane] = widen(narrow[lane]);
  return values;
}

template <int N>
__device__ void add_products(Pack<float, N>& sums, const Pack<float, N>& a,
                             const Pack<float, N>& b) {
#pragma unroll
  for (int lane = 0; lane < N; ++lane) sums[lane] += a[lane] * b[lane];
}

// The inputs that a strip of results reads through a group of taps, along an axis that slides.
template <class T, int N>
class Stretch {
 public:
  __device__ Stretch(const T* row, const Axis& axis, int first, int channels) {
#pragma unroll
    for (int i = 0; i < kLength; ++i) {
      const int column = first + i - axis.padding;
      words_[i] = load_or_zero<N>(row, column < axis.x_size ? column : -1, channels);
    }
  }
  __device__ auto operator[](int i) const { return widened<T, N>(words_[i]); }

 private:
  static constexpr int kLength = kStrip + kTapsPerThread - 1;
  Words<T, N> words_[kLength];
};

// y from x, or x's gradient from y's. The weights are [tap, channel].
template <int N, class Source, class T, class Result, bool kForward, bool kSliding>
struct Filter {
  const Source* source;
  const T* weights;
  Result* result;
  Axis down, across;
  FastDivisor packs, strips, rows;

  __device__ void operator()(uint32_t index) const {
    const int channels = packs.divisor() * N, channel = packs.take_from(index) * N;
    const int left = strips.take_from(index) * kStrip, result_row = index,
              row = rows.take_from(index);
    Pack<float, N> sums[kStrip] = {};
#pragma unroll 1
    for (int i = 0; i < down.taps; ++i) {
      const int at = down.source<kForward>(row, i);
      if (at < 0) continue;
      const int source_row = index * down.source_size<kForward>() + at;
      const Source* const start =
          source + source_row * across.source_size<kForward>() * channels + channel;
      const T* const row_weights = weights + i * across.taps * channels + channel;
      if constexpr (kSliding) {
        add_sliding(sums, start, row_weights, left, channels);
      } else {
        add_spaced(sums, start, row_weights, left, channels);
      }
    }
    const int width = across.result_size<kForward>();
#pragma unroll
    for (int k = 0; k < kStrip; ++k) {
      Pack<Result, N> values;
#pragma unroll
      for (int lane = 0; lane < N; ++lane) values[lane] = convert<Result>(sums[k][lane]);
      if (left + k < width)
        store_pack(result + (result_row * width + left + k) * channels + channel, values);
    }
  }

 private:
  __device__ void add_spaced(Pack<float, N>* sums, const Source* row, const T* taps, int left,
                             int channels) const {
#pragma unroll 1
    for (int j = 0; j < across.taps; ++j) {
      Words<Source, N> loaded[kStrip];
#pragma unroll
      for (int k = 0; k < kStrip; ++k) {
        loaded[k] = load_or_zero<N>(row, across.source<kForward>(left + k, j), channels);
      }
      const auto weight = widened<T, N>(load_words<N>(taps + j * channels));
#pragma unroll
      for (int k = 0; k < kStrip; ++k) add_products(sums[k], weight, widened<Source, N>(loaded[k]));
    }
  }

  __device__ void add_sliding(Pack<float, N>* sums, const Source* row, const T* taps, int left,
                              int channels) const {
#pragma unroll 1
    for (int first = 0; first < across.taps; first += kTapsPerThread) {
      const Stretch<Source, N> stretch(row, across, left + first, channels);
#pragma unroll
      for (int j = 0; j < kTapsPerThread; ++j) {
        if (first + j >= across.taps) break;
        const auto weight = widened<T, N>(load_words<N>(taps + (first + j) * channels));
#pragma unroll
        for (int k = 0; k < kStrip; ++k) add_products(sums[k], weight, stretch[j + k]);
      }
    }
  }
};

// Sums some rows of y for a few taps, into [part, tap, channel].
template <int N, class X, class T, bool kSliding>
struct PartialWeightGrad {
  const X* x;
  const T* dy;
  float* partials;
  Axis down, across;
  FastDivisor packs, tap_groups, tap_rows, y_rows;
  int rows, rows_per_part;

  __device__ void operator()(uint32_t part) const {
    const int channels = packs.divisor() * N, channel = packs.take_from(part) * N;
    const int first_tap = tap_groups.take_from(part) * kTapsPerThread;
    const int partial_row = part, tap_row = tap_rows.take_from(part);
    const int first = part * rows_per_part, end = min(first + rows_per_part, rows);
    Pack<float, N> sums[kTapsPerThread] = {};
#pragma unroll 1
    for (int row = first; row < end; ++row) {
      uint32_t image = row;
      const int at = down.source<true>(y_rows.take_from(image), tap_row);
      if (at < 0) continue;
      const X* const x_row = x + (image * down.x_size + at) * across.x_size * channels + channel;
      const T* const dy_row = dy + row * across.y_size * channels + channel;
      if constexpr (kSliding) {
        add_sliding(sums, x_row, dy_row, first_tap, channels);
      } else {
        add_spaced(sums, x_row, dy_row, first_tap, channels);
      }
    }
#pragma unroll
    for (int k = 0; k < kTapsPerThread; ++k) {
      const int64_t tap = int64_t{partial_row} * across.taps + first_tap + k;
      if (first_tap + k < across.taps) store_pack(partials + tap * channels + channel, sums[k]);
    }
  }

 private:
  __device__ void add_spaced(Pack<float, N>* sums, const X* x_row, const T* dy_row, int first_tap,
                             int channels) const {
#pragma unroll 2
    for (int column = 0; column < across.y_size; ++column) {
      Words<X, N> loaded[kTapsPerThread];
#pragma unroll
      for (int j = 0; j < kTapsPerThread; ++j) {
        loaded[j] = load_or_zero<N>(x_row, across.source<true>(column, first_tap + j), channels);
      }
      const auto gradient = widened<T, N>(load_words<N>(dy_row + column * channels));
#pragma unroll
      for (int j = 0; j < kTapsPerThread; ++j)
        add_products(sums[j], gradient, widened<X, N>(loaded[j]));
    }
  }

  __device__ void add_sliding(Pack<float, N>* sums, const X* x_row, const T* dy_row, int first_tap,
                              int channels) const {
#pragma unroll 1
    for (int left = 0; left < across.y_size; left += kStrip) {
      const Stretch<X, N> stretch(x_row, across, left + first_tap, channels);
      Words<T, N> loaded[kStrip];
#pragma unroll
      for (int k = 0; k < kStrip; ++k) {
        loaded[k] = load_or_zero<N>(dy_row, left + k < across.y_size ? left + k : -1, channels);
      }
#pragma unroll
      for (int k = 0; k < kStrip; ++k) {
        if (left + k >= across.y_size) break;
        const auto gradient = widened<T, N>(loaded[k]);
#pragma unroll
        for (int j = 0; j < kTapsPerThread; ++j) add_products(sums[j], gradient, stretch[j + k]);
      }
    }
  }
};

// As [tap row, tap column, channel].
View taps_first(const View& w) { return w.select(1, 0).move_axis(0, 2); }

template <int N, class Source, class T, class Result, bool kForward, bool kSliding>
void filter(Context& ctx, const ConvOperands& operands, const Convolution& how) {
  const View &source = kForward ? operands.x : operands.y,
             &result = kForward ? operands.y : operands.x;
  const View weights = ctx.scratch(kDType<T>, taps_first(operands.w).shape);
  copy(ctx, taps_first(operands.w), weights);
  const int64_t packs = result.shape[1] / N, strips = ceil_div(result.shape[3], kStrip);
  for_range(ctx, result.shape[0] * result.shape[2] * strips * packs,
            Filter<N, Source, T, Result, kForward, kSliding>{
                source.as<Source>(), weights.as<T>(), result.as<Result>(), Axis(operands, how, 0),
                Axis(operands, how, 1), FastDivisor(packs), FastDivisor(strips),
                FastDivisor(result.shape[2])});
}

template <int N, class X, class T, bool kSliding>
void weight_grad(Context& ctx, const ConvOperands& operands, const Convolution& how) {
  const auto& [x, w, y] = operands;
  const int64_t packs = y.shape[1] / N, tap_groups = ceil_div(w.shape[3], kTapsPerThread);
  const int64_t per_part = packs * tap_groups * w.shape[2], rows = y.shape[0] * y.shape[2];
  const int rows_per_part = std::min(
      rows, std::max(ceil_div(rows * per_part, ctx.sm_count * kThreadsPerMultiprocessor<kSliding>),
                     ceil_div(kLeastPositions, y.shape[3])));
  const int64_t parts = ceil_div(rows, rows_per_part);
  const View gradient = taps_first(w);
  const View partials = ctx.scratch(DType::kFloat32, join({parts}, gradient.shape));
  const View total = ctx.scratch(DType::kFloat32, gradient.shape);
  for_range(ctx, parts * per_part,
            PartialWeightGrad<N, X, T, kSliding>{x.as<X>(), y.as<T>(), partials.as<float>(),
                                                 Axis(operands, how, 0), Axis(operands, how, 1),
                                                 FastDivisor(packs), FastDivisor(tap_groups),
                                                 FastDivisor(w.shape[2]), FastDivisor(y.shape[2]),
                                                 static_cast<int>(rows), rows_per_part});
  sum_to(ctx, partials, total);
  copy(ctx, total, gradient);
}

// Where the window slides, x's gradient is a forward pass with the taps turned round.
template <int N, class X, class T>
void mirrored_filter(Context& ctx, const ConvOperands& operands, const Convolution& how) {
  const auto& [x, w, y] = operands;
  Convolution mirrored = how;
  for (int d = 0; d < 2; ++d) mirrored.padding[d] = w.shape[2 + d] - 1 - how.padding[d];
  filter<N, T, T, X, true, true>(ctx, {y, w.flip(2).flip(3), x}, mirrored);
}

template <int N, class X, class T>
void run(Context& ctx, ConvPass pass, const ConvOperands& operands, const Convolution& how) {
  const bool slides = how.strides == Dims{1, 1} && how.dilations == Dims{1, 1};
  const auto forward = slides ? &filter<N, X, T, T, true, true> : &filter<N, X, T, T, true, false>;
  const auto of_input = slides ? &mirrored_filter<N, X, T> : &filter<N, T, T, X, false, false>;
  const auto of_weight = slides ? &weight_grad<N, X, T, true> : &weight_grad<N, X, T, false>;
  switch (pass) {
    case ConvPass::kForward: return forward(ctx, operands, how);
    case ConvPass::kInputGrad: return of_input(ctx, operands, how);
    case ConvPass::kWeightGrad: return of_weight(ctx, operands, how);
  }
}

}  // namespace

bool try_depthwise_channels_last(Context& ctx, ConvPass pass, const ConvOperands& operands,
                                 const Convolution& how) {
  const auto& [x, w, y] = operands;
  const int64_t channels = x.shape[1];
  // ShuffleNet has 58. In the half types cuDNN has kernels of its own for such layers.
  const bool takes_pairs = y.dtype == DType::kFloat32 && channels % kLanesOf<float> == 2;
  if (x.rank() != 4 || how.groups != channels || y.shape[1] != channels ||
      x.dtype == DType::kFloat64 ||
      (!takes_pairs && channels * size_of(y.dtype) % kPackBytes != 0) ||
      !x.move_axis(1, 3).is_dense() || !y.move_axis(1, 3).is_dense() ||
      !x.is_aligned_to(kPackBytes) || !y.is_aligned_to(kPackBytes) ||
      !fits_32_bits(operands, how, kStrip + kTapsPerThread)) {
    return false;
  }
  const bool widens = y.dtype != x.dtype;
  dispatch<Types<float, bfloat16, float16>>(x.dtype, [&](auto zero) {
    using X = decltype(zero);
    if (takes_pairs) return run<2, X, float>(ctx, pass, operands, how);
    (widens ? run<kLanesOf<float>, X, float> : run<kLanesOf<X>, X, X>)(ctx, pass, operands, how);
  });
  return true;
}

}  // namespace nvgpu
