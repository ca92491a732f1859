// Ops that a CUDA build's inference passes write into a model, which it can then save. Each is
// composed of our own ops, and has no gradient.

#include "backends/gpu/register/nn/attention/calls.h"
#include "backends/gpu/register/undeclared.h"
#include "headers/math/arithmetic_kernel.h"
#include "headers/math/compare_kernel.h"
#include "headers/math/matmul_kernel.h"
#include "headers/math/where_kernel.h"
#include "headers/nn/layer_norm_kernel.h"
#include "headers/nn/rectifier_kernel.h"
#include "headers/quantized/activations.h"
#include "headers/tensor/concat_kernel.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/indexing.h"
#include "kernels/primitives/sort.h"
#include "kernels/primitives/sum_to.h"

namespace nvgpu {
namespace {

// [the axes before `axis`, the others].
View folded(Call& call, const View& x, int axis) {
  require(axis >= 0 && axis <= x.rank(), "cannot fold shape ", x.shape, " at axis ", axis);
  return reshaped(call, x,
                  {x.shape.range(0, axis).product(), x.shape.range(axis, x.rank()).product()});
}

// The passes may leave a vector in float32 beside half-precision activations.
View vector_for(Call& call, const Tensor& vector, const View& x) {
  require(x.rank() > 0 && vector.numel() == x.shape.back(), "a vector of ", vector.numel(),
          " numbers does not fit shape ", x.shape);
  return converted(call, view(vector).flatten(), x.dtype);
}

void add_bias(Call& call, const OptionalTensor& bias, const std::string& activation,
              const View& rows) {
  require(activation.empty() || activation == "relu", "there is no activation ", activation);
  if (bias) ops::add(call, rows, vector_for(call, *bias, rows), rows);
  if (!activation.empty()) ops::relu(call, rows, rows);
}

View product(Call& call, const View& rows, const View& weight) {
  const View result = call.scratch(rows.dtype, ops::matmul_shape(rows, weight, false, false));
  ops::matmul(call, rows, converted(call, weight, rows.dtype), false, false, result);
  return result;
}

void normalize(Call& call, const View& rows, const OptionalTensor& scale,
               const OptionalTensor& bias, float epsilon, const View& out, Tensor* mean = nullptr,
               Tensor* variance = nullptr) {
  const auto statistic = [&] { return call.scratch(compute_dtype(rows.dtype), {rows.shape[0]}); };
  const auto vector = [&](const OptionalTensor& given) {
    return given ? OptionalView(vector_for(call, *given, rows)) : std::nullopt;
  };
  const RowStatistics statistics{statistic(), statistic(), Spread::kVariance};
  ops::layer_norm(call, rows, vector(scale), vector(bias), epsilon, statistics,
                  out.reshape(rows.shape));
  if (mean) copy(call, *statistics.mean, call.allocate(mean, {rows.shape[0]}, rows.dtype));
  if (variance) copy(call, statistics.spread, call.allocate(variance, {rows.shape[0]}, rows.dtype));
}

void SkipLayerNorm(Call& call, const Tensor& x, const Tensor& y, const Tensor& scale,
                   const Tensor& bias, float epsilon, int /*first_axis*/, Tensor* out) {
  const View result = call.allocate(out, shape_of(x)),
             sums = call.scratch(result.dtype, result.shape);
  ops::add(call, view(x), view(y), sums);
  normalize(call, as_rows(sums), scale, bias, epsilon, result);
}

void FusedFcElementwiseLayerNorm(Call& call, const Tensor& x, const Tensor& weight, const Tensor& y,
                                 const OptionalTensor& bias, const OptionalTensor& scale,
                                 const OptionalTensor& shift, int row_axes,
                                 const std::string& activation, float epsilon, int first_axis,
                                 Tensor* out, Tensor* mean, Tensor* variance) {
  const View rows = product(call, folded(call, view(x), row_axes), view(weight));
  add_bias(call, bias, activation, rows);
  const View sums = rows.reshape(shape_of(y));
  ops::add(call, sums, view(y), sums);
  normalize(call, folded(call, sums, first_axis), scale, shift, epsilon,
            call.allocate(out, sums.shape), mean, variance);
}

void FusedEmbeddingEltwiseLayerNorm(Call& call, const Tensors& ids, const Tensors& tables,
                                    const Tensor& bias, const Tensor& scale, float epsilon,
                                    Tensor* out) {
  require(!ids.empty() && ids.size() == tables.size(), "there are ", ids.size(),
          " tensors of ids for ", tables.size(), " tables");
  const View result = call.allocate(out), rows = as_rows(result);
  std::vector<View> terms;
  for (size_t i = 0; i < ids.size(); ++i) {
    const View table = view(*tables[i]);
    require(table.rank() == 2 && table.shape[1] == rows.shape[1] && table.dtype == rows.dtype,
            "table ", i, " is ", table.dtype, " ", table.shape, ", unlike the first");
    terms.push_back(call.scratch(rows.dtype, rows.shape));
    gather(call, table, 0, view(*ids[i]).reshape({rows.shape[0], 1}), terms.back(),
           Negatives::kRefuse);
  }
  const View sums = call.scratch(rows.dtype, rows.shape);
  ops::add_n(call, terms, sums);
  normalize(call, sums, scale, bias, epsilon, result);
}

// Self-attention with its three projections. A CUDA build ignores the three flags too.
void MultiheadMatmul(Call& call, const Tensor& input, const Tensor& weight, const Tensor& bias,
                     const OptionalTensor& mask, bool, bool, bool, float scale, int heads,
                     Tensor* out) {
  const View x = view(input), weights = folded(call, view(weight), 1);
  require(x.rank() == 3 && heads > 0 && weights.shape[1] % (3 * int64_t{heads}) == 0,
          "a weight of shape ", shape_of(weight), " does not give ", heads,
          " heads for an input of shape ", x.shape);
  const View rows = product(call, as_rows(x), weights);
  add_bias(call, bias, "", rows);
  const int64_t width = weights.shape[1] / 3 / heads;
  const View qkv = rows.reshape({x.shape[0], x.shape[1], 3, heads, width});
  OptionalView added = view(mask);
  if (added && added->numel() == x.shape[0] * x.shape[1])  // one number for each key
    added = added->reshape({x.shape[0], 1, 1, x.shape[1]});
  Attention problem =
      attention_calls::problem_of(qkv.select(2, 0), qkv.select(2, 1), qkv.select(2, 2), added);
  problem.given_scale = scale;
  attention_calls::run(call, problem, x.shape.with(2, heads * width), out, nullptr);
}

void FusedScaleBiasAddRelu(Call& call, const Tensor& x, const Tensor& x_scale, const Tensor& x_bias,
                           const Tensor& y, const OptionalTensor& y_scale,
                           const OptionalTensor& y_bias, bool scales_both, bool, Tensor* out) {
  require(!scales_both || (y_scale && y_bias), "fuse_dual needs scale2 and bias2");
  const auto widened = [&](const Tensor& term) {
    const View wide = call.scratch(DType::kFloat32, shape_of(term));
    return copy(call, view(term), wide), wide;
  };
  const auto scale_and_shift = [&](const View& term, const Tensor& scale, const Tensor& bias) {
    ops::multiply(call, term, vector_for(call, scale, term), term);
    add_bias(call, bias, "", term);
  };
  const View sums = widened(x), other = widened(y);
  scale_and_shift(sums, x_scale, x_bias);
  if (scales_both) scale_and_shift(other, *y_scale, *y_bias);
  ops::add(call, sums, other, sums);
  ops::relu(call, sums, sums);
  copy(call, sums, call.allocate(out, sums.shape));
}

void FusionTransposeFlattenConcat(Call& call, const Tensors& inputs, const std::vector<int>& order,
                                  int folded_axis, int axis, Tensor* out) {
  std::vector<View> pieces;
  for (const View& x : views(inputs))
    pieces.push_back(folded(call, x.permute(dims(order)), folded_axis));
  ops::concat(call, pieces, normalize_axis(axis, 2), call.allocate(out));
}

// Keeps the tokens that draw the most attention, as many as `new_mask` has rows.
void FusedTokenPrune(Call& call, const Tensor& attention, const Tensor& x, const Tensor& mask,
                     const Tensor& new_mask, bool keeps_first, bool keeps_order, Tensor* out,
                     Tensor* positions) {
  const View weights = view(attention), tokens = view(x);
  const int64_t batch = tokens.shape[0], length = tokens.shape[1], kept = shape_of(new_mask)[2];
  require(kept <= length && kept > 0, "cannot keep ", kept, " of ", length, " tokens");
  const View is_seen = call.scratch(DType::kBool, weights.shape),
             seen = call.scratch(weights.dtype, weights.shape),
             totals = call.scratch(weights.dtype, {batch, length});
  ops::greater_equal(call, view(mask), constant(call, 0, weights.dtype), is_seen);
  ops::keep_where(call, is_seen, weights, seen);
  sum_to(call, seen, totals.reshape({batch, 1, 1, length}));
  if (keeps_first) fill(call, std::numeric_limits<double>::infinity(), totals.select(1, 0));
  const View best = sorted(call, totals, 1, Order::kDescending).positions.slice(1, 0, kept);
  const View chosen = call.allocate(positions, best.shape, DType::kInt64);
  copy(call, keeps_order ? sorted(call, best, 1).values : best, chosen);
  gather(call, tokens, 1, chosen.unsqueeze(2), call.allocate(out, tokens.shape.with(1, kept)));
}

// The tensor says which layout it has, as it does to Paddle's own kernel.
void TransferLayout(Call& call, const Tensor& x, int /*from*/, int to, Tensor* out) {
  const auto layout = static_cast<phi::DataLayout>(to);
  View source = view(x);
  if (x.layout() != layout) {
    const bool to_last = layout == phi::DataLayout::NHWC;
    require(source.rank() == 4 && (to_last || layout == phi::DataLayout::NCHW),
            "cannot give layout ", to, " to a tensor of shape ", source.shape);
    source = to_last ? source.move_axis(1, 3) : source.move_axis(3, 1);
  }
  copy(call, source, call.allocate(out, source.shape, source.dtype));
  phi::DenseTensorMeta meta = out->meta();
  meta.layout = layout;
  out->set_meta(meta);
}

void QuantLinear(Call& call, const Tensor& x, const Tensor& codes, const OptionalTensor& bias,
                 int row_axes, const std::string& activation, bool is_padded, float scale,
                 const std::vector<float>& weight_scales, int rounding, float largest, float least,
                 Tensor* out) {
  constexpr int kWeightPadding = 4;
  const View rows = folded(call, view(x), row_axes), stored = view(codes);
  const int padding = is_padded ? kWeightPadding : 0;
  const View weight =
      stored.slice(0, 0, stored.shape[0] - padding).slice(1, 0, stored.shape[1] - padding);
  const int64_t outputs = weight.shape[1];
  require(scale > 0, "scale_in must be positive, but is ", scale);
  require(weight.dtype == DType::kInt8 && static_cast<int64_t>(weight_scales.size()) == outputs,
          "w must be int8 with a scale for each column, but is ", weight.dtype, " ", weight.shape,
          " with ", weight_scales.size());
  const View narrow = call.scratch(DType::kInt8, rows.shape);
  ops::quantize_activations(call, converted(call, rows, DType::kFloat32),
                            {scale, rounding != 0, largest, least}, narrow);
  std::vector<float> steps;
  for (const float each : weight_scales) steps.push_back(1 / (largest * largest * scale * each));
  const View sums = product(call, converted(call, narrow, DType::kInt32), weight),
             result = call.scratch(DType::kFloat32, sums.shape);
  void* const uploaded_steps = call.upload(steps.data(), steps.size() * sizeof(float));
  ops::dequantize_sums(call, sums, View::dense(uploaded_steps, DType::kFloat32, {outputs}), result);
  add_bias(call, bias, activation, result);
  copy(call, result, as_rows(call.allocate(out, join(shape_of(x).range(0, row_axes), {outputs}))));
}

}  // namespace
}  // namespace nvgpu

NVGPU_UNDECLARED_KERNEL(skip_layernorm, SkipLayerNorm, kFloats) {}
NVGPU_UNDECLARED_KERNEL(fused_fc_elementwise_layernorm, FusedFcElementwiseLayerNorm, kFloats) {}
NVGPU_UNDECLARED_KERNEL(fused_embedding_eltwise_layernorm, FusedEmbeddingEltwiseLayerNorm,
                        kFloats) {}
NVGPU_UNDECLARED_KERNEL(multihead_matmul, MultiheadMatmul, kFloats) {}
NVGPU_UNDECLARED_KERNEL(fused_scale_bias_add_relu, FusedScaleBiasAddRelu, kHalves) {}
NVGPU_UNDECLARED_KERNEL(fusion_transpose_flatten_concat, FusionTransposeFlattenConcat, kFloats) {}
NVGPU_UNDECLARED_KERNEL(fused_token_prune, FusedTokenPrune, kFloats) {
  outputs_are(kernel, phi::DataType::INT64, {1});
}
NVGPU_UNDECLARED_KERNEL(transfer_layout, TransferLayout, kAllTypes) {}
NVGPU_UNDECLARED_KERNEL(quant_linear, QuantLinear, kFloats) {}
