// Paddle's ops after xFormers and cuDNN. With `causal`, their first query sees only the first key.

#include "backends/gpu/register/nn/attention/calls.h"
#include "backends/gpu/register/undeclared.h"
#include "headers/nn/attention_spans_kernel.h"
#include "headers/tensor/copy_kernel.h"

namespace nvgpu {
namespace {

using namespace attention_calls;

const OptionalTensor kNoSeed;
const std::string kNoGenerator;

Band from_the_start(bool causal) { return {-1, causal ? 0 : -1, false}; }

Attention efficient(Call& call, const Tensor& q, const Tensor& k, const Tensor& v,
                    const OptionalTensor& bias, const Lengths& queries, const Lengths& keys,
                    bool causal, float scale) {
  Attention problem = problem_of(view(q), view(k), view(v), view(bias));
  if (scale >= 0) problem.given_scale = scale;
  problem.causal = causal && !queries.offsets;
  if (!queries.offsets) return problem;
  require(keys.offsets && problem.batch() == 1,
          "packed sequences need both offsets, and a batch of 1");
  ops::keep_packed(call, queries, keys, from_the_start(causal), problem);
  return problem;
}

void MemoryEfficientAttention(Call& call, const Tensor& q, const Tensor& k, const Tensor& v,
                              const OptionalTensor& bias, const OptionalTensor& query_offsets,
                              const OptionalTensor& key_offsets, const OptionalTensor& diagonals,
                              const OptionalTensor& key_counts, const phi::Scalar&,
                              const phi::Scalar&, bool causal, double dropout, float scale,
                              bool is_test, Tensor* out, Tensor* stats, Tensor* seed) {
  refuse_if(!!diagonals, "causal_diagonal");
  Attention problem = efficient(call, q, k, v, bias, {view(query_offsets)},
                                {view(key_offsets), view(key_counts)}, causal, scale);
  draw_dropout(call, problem, dropout, is_test, {kNoSeed, kNoGenerator}, seed);
  run(call, problem, problem.q.shape.with(3, problem.v.shape[3]), out, stats);
}

void MemoryEfficientAttentionGrad(Call& call, const Tensor& q, const Tensor& k, const Tensor& v,
                                  const OptionalTensor& bias, const OptionalTensor& query_offsets,
                                  const OptionalTensor& key_offsets, const Tensor& out,
                                  const Tensor& stats, const Tensor& seed, const Tensor& dout,
                                  const phi::Scalar&, const phi::Scalar&, bool causal,
                                  double dropout, float scale, Tensor* dq, Tensor* dk, Tensor* dv,
                                  Tensor* dbias) {
  Attention problem =
      efficient(call, q, k, v, bias, {view(query_offsets)}, {view(key_offsets)}, causal, scale);
  repeat_dropout(problem, dropout, seed);
  const OptionalView dmask =
      bias && dbias ? OptionalView(call.allocate(dbias, shape_of(*bias))) : std::nullopt;
  run_grad(call, problem, out, view(stats), dout, {q, dq}, {k, dk}, {v, dv}, dmask);
}

// Its tensors have the heads before the positions.
void VariableLengthAttention(Call& call, const Tensor& q, const Tensor& k, const Tensor& v,
                             const Tensor& query_counts, const Tensor& key_counts,
                             const OptionalTensor& mask, float scale, bool causal, int cached,
                             Tensor* out) {
  const auto swapped = [](const Tensor& x) {
    require(x.dims().size() == 4, "inputs must be [batch, heads, length, width], but one is ",
            shape_of(x));
    return view(x).transpose(1, 2);
  };
  Attention problem = problem_of(swapped(q), swapped(k), swapped(v));
  if (mask) {  // which may be larger than the scores
    const View whole = view(*mask);
    require(whole.rank() == 4, "the mask must have 4 axes, but is ", whole.shape);
    problem.mask = whole.slice(2, 0, std::min(whole.shape[2], problem.queries()))
                       .slice(3, 0, std::min(whole.shape[3], problem.keys()))
                       .broadcast_to(problem.scores_shape());
  }
  problem.given_scale = scale;
  ops::keep_padded(call, {std::nullopt, view(query_counts)},
                   {std::nullopt, view(key_counts), cached}, from_the_start(causal), problem);
  Tensor result;
  run(call, problem, problem.q.shape.with(3, problem.v.shape[3]), &result, nullptr);
  ops::assign(call, view(result).transpose(1, 2),
              call.allocate(out, shape_of(q).with(3, problem.v.shape[3])));
}

Attention of_cudnn(Call& call, const Tensor& q, const Tensor& k, const Tensor& v,
                   const OptionalTensor& bias, const OptionalTensor& query_offsets,
                   const OptionalTensor& key_offsets, float scale, const std::string& mask_type,
                   const std::string& bias_type) {
  refuse_if(bias_type == "pre_scale_bias", "pre_scale_bias");
  Attention problem =
      problem_of(view(q), view(k), view(v), bias_type == "none" ? std::nullopt : view(bias));
  problem.given_scale = scale;
  const bool causal = mask_type.find("causal") != std::string::npos;
  problem.causal = mask_type == "causal";
  if (mask_type != "none" && mask_type != "causal") {
    ops::keep_padded(call, {view(query_offsets)}, {view(key_offsets)}, from_the_start(causal),
                     problem);
  }
  return problem;
}

void FusedDotProductAttention(Call& call, const Tensor& q, const Tensor& k, const Tensor& v,
                              const OptionalTensor& bias, const OptionalTensor& query_offsets,
                              const OptionalTensor& key_offsets, float scale, float dropout,
                              bool is_training, const std::string& mask_type,
                              const std::string& bias_type, Tensor* out, Tensor* stats,
                              Tensor* seed) {
  Attention problem =
      of_cudnn(call, q, k, v, bias, query_offsets, key_offsets, scale, mask_type, bias_type);
  draw_dropout(call, problem, dropout, !is_training, {kNoSeed, kNoGenerator}, seed);
  run(call, problem, problem.q.shape.with(3, problem.v.shape[3]), out, stats);
}

void FusedDotProductAttentionGrad(Call& call, const Tensor& q, const Tensor& k, const Tensor& v,
                                  const OptionalTensor& bias, const OptionalTensor& query_offsets,
                                  const OptionalTensor& key_offsets, const Tensor& out,
                                  const Tensor& stats, const Tensor& seed, const Tensor& dout,
                                  float scale, float dropout, const std::string& mask_type,
                                  const std::string& bias_type, Tensor* dq, Tensor* dk, Tensor* dv,
                                  Tensor* dbias) {
  Attention problem =
      of_cudnn(call, q, k, v, bias, query_offsets, key_offsets, scale, mask_type, bias_type);
  repeat_dropout(problem, dropout, seed);
  const OptionalView dmask =
      problem.mask && dbias ? OptionalView(call.allocate(dbias, shape_of(*bias))) : std::nullopt;
  run_grad(call, problem, out, view(stats), dout, {q, dq}, {k, dk}, {v, dv}, dmask);
}

void has_stats_and_seed(phi::Kernel* kernel) {
  outputs_are(kernel, phi::DataType::FLOAT32, {1});
  outputs_are(kernel, phi::DataType::INT64, {2});
}

}  // namespace
}  // namespace nvgpu

NVGPU_UNDECLARED_KERNEL(memory_efficient_attention, MemoryEfficientAttention, kFloats) {
  has_stats_and_seed(kernel);
}
NVGPU_UNDECLARED_KERNEL(memory_efficient_attention_grad, MemoryEfficientAttentionGrad, kFloats) {}
NVGPU_UNDECLARED_KERNEL(variable_length_memory_efficient_attention, VariableLengthAttention,
                        kFloats) {}
NVGPU_UNDECLARED_KERNEL(fused_dot_product_attention, FusedDotProductAttention, kFloats) {
  has_stats_and_seed(kernel);
}
NVGPU_UNDECLARED_KERNEL(fused_dot_product_attention_grad, FusedDotProductAttentionGrad, kFloats) {}
