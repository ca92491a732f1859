#include "headers/math/min_max_kernel.h"
#include "headers/math/sign_kernel.h"
#include "kernels/libraries/gemm.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/for_range.cuh"
#include "kernels/primitives/map.cuh"
#include "kernels/quantized/weight_words.cuh"

namespace nvgpu {
namespace {

using namespace weight_words;
using Narrow = Join<Halves, Types<float>>;

// One thread finds the scale of one group of one output.
template <class T>
struct FindScale {
  const T* weights;
  int64_t inputs, outputs, group_size;
  float largest_code, *scales;

  __device__ void operator()(int64_t i) const {
    const int64_t first = i / outputs * group_size, end = min(first + group_size, inputs);
    float peak = 0;
    for (int64_t input = first; input < end; ++input)
      peak = maximum(peak, fabsf(widen(weights[input * outputs + i % outputs])));
    scales[i] = peak / largest_code;
  }
};

__device__ inline int code_of(float weight, float scale, float largest) {
  return scale == 0 ? 0 : static_cast<int>(fminf(fmaxf(roundf(weight / scale), -largest), largest));
}

struct PlainCode {
  __device__ int8_t operator()(float weight, float scale) const {
    return code_of(weight, scale, INT8_MAX);
  }
};

struct PlainWeight {
  __device__ float operator()(int8_t code, float scale) const { return code * scale; }
};

struct Words {
  uint32_t* words;
  const float* scales;
  int64_t inputs, outputs, group_size;
  bool is_interleaved;

  Words(Context& ctx, const QuantizedWeights& weights)
      : words(weights.codes.as<uint32_t>()),
        scales(converted(ctx, weights.scales, DType::kFloat32).as<float>()),
        inputs(weights.inputs),
        outputs(weights.outputs),
        group_size(weights.group_size),
        is_interleaved(weights.order == WeightOrder::kInterleaved) {}

  // Calls visit(pair, half, input, output, scale) for each code of a word.
  template <int kBits, class Visit>
  __device__ void for_codes(int64_t word, Visit visit) const {
    const Spot spot = spot_of<kBits>(word, inputs, outputs, is_interleaved);
    const float* const own = scales + (group_size < inputs ? spot.input / group_size * outputs : 0);
#pragma unroll
    for (int at = 0; at < 2 * kPairs<kBits>; ++at) {
      const int step = at / 2 * spot.pair_step + at % 2;
      const int64_t output = spot.output + step * spot.output_step;
      visit(at / 2, at % 2, spot.input + step * spot.input_step, output, own[output]);
    }
  }
};

template <class T, int kBits>
struct Encode {
  Words job;
  const T* weights;

  __device__ void operator()(int64_t i) const {
    uint32_t word = 0;
    job.for_codes<kBits>(i, [&](int pair, int half, int64_t input, int64_t output, float scale) {
      const uint32_t code =
          code_of(widen(weights[input * job.outputs + output]), scale, kZeroCode<kBits> - 1) +
          kZeroCode<kBits>;
      word |= code << (pair * kBits + half * 16);
    });
    job.words[i] = word;
  }
};

// The result lies so that a pair's two weights are neighbours.
template <class T, int kBits>
struct Decode {
  Words job;
  T* weights;

  __device__ void operator()(int64_t i) const {
    const uint32_t word = job.words[i];
    Pack<T, 2> both;
    job.for_codes<kBits>(i, [&](int pair, int half, int64_t input, int64_t output, float scale) {
      const int code = pair_in<kBits>(word, pair) >> half * 16 & 0xffff;
      both[half] = convert<T>((code - kZeroCode<kBits>)*scale);
      if (half)
        store_pack(
            weights +
                (job.is_interleaved ? output * job.inputs + input : input * job.outputs + output) -
                1,
            both);
    });
  }
};

struct Inlier {
  float threshold;
  __device__ float operator()(float magnitude) const {
    return magnitude > threshold ? 0 : magnitude;
  }
};

struct RoundInlier {
  float threshold;
  __device__ float operator()(float x, float row_peak, float column_peak) const {
    const float step = row_peak / INT8_MAX;
    return column_peak > threshold || step == 0 ? x : roundf(x / step) * step;
  }
};

template <template <class, int> class Op>
void for_each_word(Context& ctx, const QuantizedWeights& weights, const View& matrix) {
  const bool fits = weights.order == WeightOrder::kVolta
                        ? weights.outputs * weights.bits % 32 == 0
                        : weights.inputs % kRun == 0 && weights.outputs * weights.bits % 16 == 0;
  if (!fits || !weights.codes.is_aligned_to(sizeof(uint32_t))) {
    fail(ErrorKind::kUnsupported, "weight-only codes need a multiple of ", kRun,
         " inputs and of 8 outputs, but there are ", weights.inputs, " and ", weights.outputs);
  }
  dispatch<Narrow>(matrix.dtype, [&](auto zero) {
    using T = decltype(zero);
    const int64_t words = weights.codes.numel() / sizeof(uint32_t);
    if (weights.bits == 8) return for_range(ctx, words, Op<T, 8>{{ctx, weights}, matrix.as<T>()});
    for_range(ctx, words, Op<T, 4>{{ctx, weights}, matrix.as<T>()});
  });
}

// Calls visit(rows, scales) for each group, with the scales in float32.
template <class Visit>
void for_each_group(Context& ctx, const QuantizedWeights& weights, Visit visit) {
  const View scales = converted(ctx, weights.scales, DType::kFloat32);
  for (int64_t first = 0; first < weights.inputs; first += weights.group_size) {
    const auto rows = [&](const View& x) {
      return x.slice(0, first, std::min(weights.group_size, weights.inputs - first));
    };
    visit(rows, scales.select(0, first / weights.group_size));
  }
}

View plain_codes(const QuantizedWeights& weights) {
  return weights.codes.reshape({weights.outputs, weights.inputs}).transpose(0, 1);
}

}  // namespace

void ops::quantize_weights(Context& ctx, const View& weights, const QuantizedWeights& out) {
  const View dense = densified(ctx, weights),
             scales = ctx.scratch(DType::kFloat32, out.scales.shape);
  dispatch<Narrow>(dense.dtype, [&](auto zero) {
    using T = decltype(zero);
    for_range(ctx, scales.numel(),
              FindScale<T>{dense.as<T>(), out.inputs, out.outputs, out.group_size,
                           (1 << (out.bits - 1)) - 1.0f, scales.as<float>()});
    copy(ctx, scales, out.scales);
    if (out.order != WeightOrder::kPlain) return for_each_word<Encode>(ctx, out, dense);
    for_each_group(ctx, out, [&](auto rows, const View& own) {
      map_as<int8_t, T, float>(ctx, PlainCode{}, rows(plain_codes(out)), rows(dense), own);
    });
  });
}

View ops::dequantized_weights(Context& ctx, const QuantizedWeights& weights, DType dtype) {
  const View matrix = weights.order == WeightOrder::kVolta
                          ? ctx.scratch(dtype, {weights.inputs, weights.outputs})
                          : ctx.scratch(dtype, {weights.outputs, weights.inputs}).transpose(0, 1);
  if (weights.order != WeightOrder::kPlain)
    return for_each_word<Decode>(ctx, weights, matrix), matrix;
  dispatch<Narrow>(dtype, [&](auto zero) {
    for_each_group(ctx, weights, [&](auto rows, const View& own) {
      map_as<decltype(zero), int8_t, float>(ctx, PlainWeight{}, rows(matrix),
                                            rows(plain_codes(weights)), own);
    });
  });
  return matrix;
}

void ops::weight_only_linear(Context& ctx, const View& x, const QuantizedWeights& weights,
                             const OptionalView& bias, const View& out) {
  if (!out.empty() && !try_narrow_product(ctx, x, weights, bias, out))
    gemm(ctx, x, dequantized_weights(ctx, weights, x.dtype), out, {bias});
}

View ops::rounded_but_for_outliers(Context& ctx, const View& x, double threshold) {
  if (x.empty()) return x;
  const View values = converted(ctx, x, DType::kFloat32),
             magnitudes = ctx.scratch(values.dtype, x.shape);
  const View row_peaks = ctx.scratch(values.dtype, x.shape.with(1, 1)),
             column_peaks = ctx.scratch(values.dtype, x.shape.with(0, 1));
  abs(ctx, values, magnitudes);
  max(ctx, magnitudes, column_peaks);
  map_as<float, float>(ctx, Inlier{static_cast<float>(threshold)}, magnitudes, magnitudes);
  max(ctx, magnitudes, row_peaks);
  map_as<float, float, float, float>(ctx, RoundInlier{static_cast<float>(threshold)}, magnitudes,
                                     values, row_peaks, column_peaks);
  return converted(ctx, magnitudes, x.dtype);
}

}  // namespace nvgpu
