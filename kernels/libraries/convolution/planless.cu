// cuDNN plans each new shape, which takes far longer than a small layer runs. Mobile networks
// consist almost wholly of pointwise and depthwise layers, and in OCR every input has a new shape.

#include "kernels/libraries/convolution.h"
#include "kernels/libraries/gemm.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/for_range.cuh"
#include "kernels/primitives/plans/offsets.h"

namespace nvgpu {
namespace {

struct PlaneAxis {
  int in, out, taps, stride, dilation, padding;
};

// A thread computes a short column of one plane, so it loads each weight once for all of them.
// kTaps is the window's side, for unrolling, or 0 for any window.
template <int kTaps>
struct Depthwise {
  static constexpr int kRows = 4;

  const float* x;
  const float* w;
  float* y;
  PlaneAxis down, across;
  FastDivisor width, strips, channels, multiplier;

  __device__ void operator()(uint32_t index) const {
    const uint32_t strip = width.quotient(index), plane = strips.quotient(strip);
    const int column = index - strip * width.divisor();
    const int top = (strip - plane * strips.divisor()) * kRows;
    const int channel = plane - channels.quotient(plane) * channels.divisor();
    const int taps_down = kTaps ? kTaps : down.taps, taps_across = kTaps ? kTaps : across.taps;
    const float* const source = x + multiplier.quotient(plane) * down.in * across.in;
    const float* const weights = w + channel * taps_down * taps_across;

    float sums[kRows] = {};
#pragma unroll
    for (int j = 0; j < taps_across; ++j) {
      const int at = column * across.stride + j * across.dilation - across.padding;
      if (at < 0 || at >= across.in) continue;
#pragma unroll
      for (int i = 0; i < taps_down; ++i) {
        const float weight = weights[i * taps_across + j];
#pragma unroll
        for (int r = 0; r < kRows; ++r) {
          const int row = (top + r) * down.stride + i * down.dilation - down.padding;
          if (row >= 0 && row < down.in) sums[r] += weight * source[row * across.in + at];
        }
      }
    }
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      if (top + r < down.out) y[(plane * down.out + top + r) * across.out + column] = sums[r];
    }
  }
};

template <int kTaps>
void depthwise(Context& ctx, const ConvOperands& operands, const Convolution& how) {
  const auto axis = [&](int d) {
    const auto& [x, w, y] = operands;
    return PlaneAxis{int(x.shape[2 + d]), int(y.shape[2 + d]),   int(w.shape[2 + d]),
                     int(how.strides[d]), int(how.dilations[d]), int(how.padding[d])};
  };
  const Dims& shape = operands.y.shape;
  const int64_t strips = ceil_div(shape[2], Depthwise<kTaps>::kRows);
  for_range(ctx, shape.with(2, strips).product(),
            Depthwise<kTaps>{operands.x.as<float>(), operands.w.as<float>(), operands.y.as<float>(),
                             axis(0), axis(1), FastDivisor(shape[3]), FastDivisor(strips),
                             FastDivisor(shape[1]), FastDivisor(shape[1] / how.groups)});
}

bool is_narrow_depthwise(const ConvOperands& operands, const Convolution& how) {
  // Keeps every position in the padded input within an int.
  constexpr int64_t kMostStep = 1024;
  for (const Dims* steps : {&how.strides, &how.dilations, &how.padding}) {
    if ((*steps)[0] > kMostStep || (*steps)[1] > kMostStep) return false;
  }
  const auto& [x, w, y] = operands;
  return x.rank() == 4 && w.shape[1] == 1 && how.groups > 1 &&
         x.numel() + w.numel() + y.numel() <= narrow_offset_limit() / 2;
}

bool is_pointwise(const ConvOperands& operands, const Convolution& how) {
  const auto& [x, w, y] = operands;
  return how.groups == 1 && w.numel() == w.shape[0] * w.shape[1] && how.strides.product() == 1 &&
         x.shape.with(1, y.shape[1]) == y.shape;
}

void pointwise(Context& ctx, const ConvOperands& operands, const ConvPolicy& policy) {
  const auto& [x, w, y] = operands;
  const int64_t batch = x.shape[0], inputs = x.shape[1], outputs = y.shape[1];
  const int64_t positions = x.numel() / (batch * inputs);
  const View matrix = w.reshape({outputs, inputs});
  GemmOptions options;
  options.allow_tf32 = policy.allow_tf32;
  if (positions == 1) {  // as in squeeze and excitation, where one product serves the whole batch
    return gemm(ctx, x.reshape({batch, inputs}), matrix.transpose(0, 1),
                y.reshape({batch, outputs}), options);
  }
  gemm(ctx, matrix, x.reshape({batch, inputs, positions}), y.reshape({batch, outputs, positions}),
       options);
}

bool is_cheap_to_unfold(const ConvOperands& operands, const Convolution& how) {
  // Writing and reading this much takes a twentieth of the time that cuDNN takes to plan.
  constexpr int64_t kMostElements = 32 << 20;
  const auto& [x, w, y] = operands;
  const int64_t window = w.numel() / w.shape[0], positions = y.numel() / y.shape[1];
  return how.policy.shapes_vary && !how.policy.exhaustive_search && how.groups == 1 &&
         x.rank() == 4 && positions <= kMostElements / window;
}

// Copies each window's elements into channels of their own, which makes the layer pointwise.
void unfolded(Context& ctx, const ConvOperands& operands, const Convolution& how) {
  const auto& [x, w, y] = operands;
  const int64_t above = how.padding[0], left = how.padding[1];
  View padded = x;
  if (above > 0 || left > 0) {
    padded = ctx.scratch(x.dtype,
                         {x.shape[0], x.shape[1], x.shape[2] + 2 * above, x.shape[3] + 2 * left});
    fill(ctx, 0, padded);
    copy(ctx, x, padded.slice(2, above, x.shape[2]).slice(3, left, x.shape[3]));
  }
  const Dims steps = dense_strides(padded.shape);
  const View windows{padded.data,
                     x.dtype,
                     {x.shape[0], x.shape[1], w.shape[2], w.shape[3], y.shape[2], y.shape[3]},
                     {steps[0], steps[1], steps[2] * how.dilations[0], how.dilations[1],
                      steps[2] * how.strides[0], how.strides[1]}};
  const View channels = densified(ctx, windows).reshape(y.shape.with(1, w.numel() / w.shape[0]));
  pointwise(ctx, {channels, w, y}, how.policy);
}

}  // namespace

bool try_planless_convolution(Context& ctx, ConvPass pass, const ConvOperands& operands,
                              const Convolution& how) {
  const auto& [x, w, y] = operands;
  if (pass != ConvPass::kForward || x.dtype != DType::kFloat32) return false;
  if (!x.is_dense() || !w.is_dense() || !y.is_dense()) return false;
  if (is_pointwise(operands, how)) return pointwise(ctx, operands, how.policy), true;
  if (is_cheap_to_unfold(operands, how)) return unfolded(ctx, operands, how), true;
  if (!is_narrow_depthwise(operands, how)) return false;
  const int64_t side = w.shape[2] == w.shape[3] ? w.shape[2] : 0;
  (side == 3 ? depthwise<3> : side == 5 ? depthwise<5> : depthwise<0>)(ctx, operands, how);
  return true;
}

}  // namespace nvgpu
