#include "headers/nn/fused_layers_kernel.h"
#include "headers/nn/gated_kernel.h"
#include "kernels/device/functors/activation.cuh"
#include "kernels/device/functors/gated.cuh"
#include "kernels/device/functors/rectifier.cuh"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/faults.cuh"
#include "kernels/primitives/map.cuh"
#include "kernels/primitives/sum_to.h"

namespace nvgpu {
namespace {

using Narrow = Join<Halves, Types<float>>;

// Rounds where the separate ops would, so that fusing changes no result.
struct Biased {
  Activation activation;
  DType dtype;

  __device__ float rounded(float x) const {
    return dtype == DType::kFloat16    ? widen(convert<float16>(x))
           : dtype == DType::kBFloat16 ? widen(convert<bfloat16>(x))
                                       : x;
  }
  __device__ float operator()(float x, float bias) const {
    const float sum = rounded(x + bias);
    return activation == Activation::kRelu     ? Relu{}(sum)
           : activation == Activation::kSwiglu ? SwiGlu{}(sum, 1.f)
                                               : Gelu{}(sum);
  }
  __device__ float operator()(float gate, float value, float gate_bias, float value_bias) const {
    return rounded((*this)(gate, gate_bias)) * rounded(value + value_bias);
  }
};

struct Slope {
  static constexpr int64_t kIgnored = -100;
  int64_t classes;
  FaultRecorder faults;

  __device__ float operator()(float probability, int64_t column, int64_t label, float dloss) const {
    if (label == kIgnored) return 0;
    if (column == 0 && (label < 0 || label >= classes)) faults.index(label, 0, classes);
    return (probability - (column == label)) * dloss;
  }
};

struct WeightedSwiGlu {
  __device__ float operator()(float gate, float value, float weight) const {
    return SwiGlu{}(gate, value) * weight;
  }
};

struct WeightedSwiGluGrad {
  __device__ void operator()(float& dgate, float& dvalue, float& dweight, float gate, float value,
                             float weight, float dout) const {
    SwiGluGrad{}(dgate, dvalue, gate, value, dout * weight);
    dweight = dout * SwiGlu{}(gate, value);
  }
};

View half_of(const View& x, int which) {
  require(x.rank() > 0 && x.shape.back() % 2 == 0,
          "a gate needs a last axis of even size, but the shape is ", x.shape);
  return x.slice(x.rank() - 1, which * x.shape.back() / 2, x.shape.back() / 2);
}

}  // namespace

void ops::bias_activation(Context& ctx, const View& x, const OptionalView& bias,
                          Activation activation, const View& out) {
  if (!bias && activation == Activation::kSwiglu)
    return swiglu(ctx, half_of(x, 0), half_of(x, 1), out);
  const View terms =
      (bias ? converted(ctx, *bias, x.dtype) : constant(ctx, 0, x.dtype)).broadcast_to(x.shape);
  if (activation == Activation::kRelu || activation == Activation::kGelu) {
    return map<Narrow>(ctx, Biased{activation, x.dtype}, out, x, terms);
  }
  map<Narrow>(ctx, Biased{activation, x.dtype}, out, half_of(x, 0), half_of(x, 1),
              half_of(terms, 0), half_of(terms, 1));
}

void ops::cross_entropy_slopes(Context& ctx, const View& softmax, const View& labels,
                               const View& dloss, const View& out) {
  for_each(ctx, AssignResult<Slope>{{out.shape[1], FaultRecorder(ctx)}}, write<bfloat16>(out),
           read<float>(softmax), coordinate(out.shape, 1),
           read<int64_t>(converted(ctx, labels, DType::kInt64)),
           read<float>(converted(ctx, dloss, DType::kFloat32)));
}

void ops::weighted_swiglu(Context& ctx, const View& x, const OptionalView& weights,
                          const View& out) {
  const View factors = weights ? *weights : constant(ctx, 1, DType::kFloat32);
  const auto run = [&](auto zero) {
    map_as<decltype(zero), bfloat16, bfloat16, float>(ctx, WeightedSwiGlu{}, out, half_of(x, 0),
                                                      half_of(x, 1), factors);
  };
  dispatch<Types<float, bfloat16>>(out.dtype, run);
}

void ops::weighted_swiglu_grad(Context& ctx, const View& x, const View& weights, const View& dout,
                               const View& dx, const View& dweights) {
  const View terms = ctx.scratch(DType::kFloat32, dout.shape);
  for_each(ctx, WeightedSwiGluGrad{}, write<bfloat16>(half_of(dx, 0)),
           write<bfloat16>(half_of(dx, 1)), write<float>(terms), read<bfloat16>(half_of(x, 0)),
           read<bfloat16>(half_of(x, 1)), read<float>(weights), read<bfloat16>(dout));
  sum_to(ctx, terms, dweights);
}

}  // namespace nvgpu
