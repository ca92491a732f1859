// FlashAttention's ops that hide keys without a mask: FlashMask, windows and packed sequences.

#include "backends/gpu/register/nn/attention/calls.h"
#include "backends/gpu/register/undeclared.h"
#include "headers/nn/attention_spans_kernel.h"
#include "headers/tensor/copy_kernel.h"
#include "paddle/phi/kernels/flash_attn_grad_kernel.h"
#include "paddle/phi/kernels/flash_attn_kernel.h"

namespace nvgpu {
namespace {

using namespace attention_calls;

Band band_of(bool causal, int64_t before = -1, int64_t after = -1) {
  return {before, causal ? 0 : after};
}

Dims shape_of_result(const Tensor& q, const Tensor& v) {
  const Dims shape = shape_of(q);
  return shape.with(shape.size() - 1, shape_of(v).back());
}

Attention flashmask(Call& call, const Tensor& q, const Tensor& k, const Tensor& v,
                    const Tensor& bounds, bool causal) {
  Attention problem = problem_of(view(q), view(k), view(v));
  ops::keep_flashmask(call, view(bounds), causal, problem);
  return problem;
}

void FlashMask(Call& call, const Tensor& q, const Tensor& k, const Tensor& v, const Tensor& bounds,
               const OptionalTensor& fixed_seed_offset, float dropout, bool causal,
               bool return_softmax, bool is_test, const std::string& generator, Tensor* out,
               Tensor* softmax, Tensor* stats, Tensor* seed) {
  Attention problem = flashmask(call, q, k, v, bounds, causal);
  refuse_softmax(call, return_softmax, softmax, problem.q.dtype);
  draw_dropout(call, problem, dropout, is_test, {fixed_seed_offset, generator}, seed);
  run(call, problem, shape_of_result(q, v), out, stats);
}

void FlashMaskGrad(Call& call, const Tensor& q, const Tensor& k, const Tensor& v,
                   const Tensor& bounds, const Tensor& out, const Tensor& stats, const Tensor& seed,
                   const Tensor& dout, float dropout, bool causal, Tensor* dq, Tensor* dk,
                   Tensor* dv) {
  Attention problem = flashmask(call, q, k, v, bounds, causal);
  repeat_dropout(problem, dropout, seed);
  run_grad(call, problem, out, view(stats), dout, {q, dq}, {k, dk}, {v, dv});
}

void FlashMaskV2(Call& call, const Tensor& q, const Tensor& k, const Tensor& v,
                 const Tensor& bounds, const OptionalTensor& block_mask, float scale, bool causal,
                 Tensor* out, Tensor* stats) {
  refuse_if(!!block_mask, "block_mask");
  Attention problem = flashmask(call, q, k, v, bounds, causal);
  problem.given_scale = scale;
  run(call, problem, shape_of_result(q, v), out, stats);
}

void FlashMaskV2Grad(Call& call, const Tensor& q, const Tensor& k, const Tensor& v,
                     const Tensor& out, const Tensor& stats, const Tensor& bounds,
                     const OptionalTensor& /*block_mask*/, const Tensor& dout, float scale,
                     bool causal, Tensor* dq, Tensor* dk, Tensor* dv) {
  Attention problem = flashmask(call, q, k, v, bounds, causal);
  problem.given_scale = scale;
  run_grad(call, problem, out, view(stats), dout, {q, dq}, {k, dk}, {v, dv});
}

Attention banded(Call& call, const Tensor& q, const Tensor& k, const Tensor& v, float scale,
                 const Band& band) {
  Attention problem = problem_of(view(q), view(k), view(v));
  problem.given_scale = scale;
  ops::keep_band(call, band, problem);
  return problem;
}

void FlashAttnV3(Call& call, const Tensor& q, const Tensor& k, const Tensor& v,
                 const OptionalTensor& qv, const OptionalTensor& q_descale,
                 const OptionalTensor& k_descale, const OptionalTensor& v_descale, float scale,
                 bool causal, int before, int after, float softcap, int /*splits*/,
                 bool /*sets_packing*/, bool /*packs*/, int /*sm_margin*/, Tensor* out,
                 Tensor* stats) {
  refuse_if(qv || q_descale || k_descale || v_descale || softcap > 0, "qv, softcap or a descale");
  run(call, banded(call, q, k, v, scale, band_of(causal, before, after)), shape_of_result(q, v),
      out, stats);
}

void FlashAttnV3Grad(Call& call, const Tensor& q, const Tensor& k, const Tensor& v,
                     const Tensor& out, const Tensor& stats, const Tensor& dout, float scale,
                     bool causal, int before, int after, float softcap, int /*sm_margin*/,
                     Tensor* dq, Tensor* dk, Tensor* dv) {
  refuse_if(softcap > 0, "softcap");
  run_grad(call, banded(call, q, k, v, scale, band_of(causal, before, after)), out, view(stats),
           dout, {q, dq}, {k, dk}, {v, dv});
}

Attention packed(Call& call, const View& q, const View& k, const View& v, const Lengths& queries,
                 const Lengths& keys, float scale, const Band& band) {
  Attention problem = problem_of(as_batch(q), as_batch(k), as_batch(v));
  problem.given_scale = scale;
  ops::keep_packed(call, queries, keys, band, problem);
  return problem;
}

void FlashAttnUnpadded(Call& call, const Tensor& q, const Tensor& k, const Tensor& v,
                       const Tensor& query_offsets, const Tensor& key_offsets,
                       const OptionalTensor& fixed_seed_offset, const OptionalTensor& mask,
                       const phi::Scalar&, const phi::Scalar&, float scale, float dropout,
                       bool causal, bool return_softmax, bool is_test, const std::string& generator,
                       Tensor* out, Tensor* softmax, Tensor* stats, Tensor* seed) {
  refuse_if(!!mask, "attn_mask");
  Attention problem = packed(call, view(q), view(k), view(v), {view(query_offsets)},
                             {view(key_offsets)}, scale, band_of(causal));
  refuse_softmax(call, return_softmax, softmax, problem.q.dtype);
  draw_dropout(call, problem, dropout, is_test, {fixed_seed_offset, generator}, seed);
  run(call, problem, shape_of_result(q, v), out, stats);
}

void FlashAttnUnpaddedGrad(Call& call, const Tensor& q, const Tensor& k, const Tensor& v,
                           const Tensor& query_offsets, const Tensor& key_offsets,
                           const Tensor& out, const Tensor& stats, const Tensor& seed,
                           const OptionalTensor& /*mask*/, const Tensor& dout, const phi::Scalar&,
                           const phi::Scalar&, float scale, float dropout, bool causal, Tensor* dq,
                           Tensor* dk, Tensor* dv) {
  Attention problem = packed(call, view(q), view(k), view(v), {view(query_offsets)},
                             {view(key_offsets)}, scale, band_of(causal));
  repeat_dropout(problem, dropout, seed);
  run_grad(call, problem, out, view(stats), dout, {q, dq}, {k, dk}, {v, dv});
}

void FlashAttnV3Varlen(Call& call, const Tensor& q, const Tensor& k, const Tensor& v,
                       const Tensor& query_offsets, const Tensor& key_offsets,
                       const OptionalTensor& used_queries, const OptionalTensor& used_keys,
                       const OptionalTensor& qv, const OptionalTensor& q_descale,
                       const OptionalTensor& k_descale, const OptionalTensor& v_descale,
                       const phi::Scalar&, const phi::Scalar&, float scale, bool causal, int before,
                       int after, float softcap, int /*splits*/, bool /*sets_packing*/,
                       bool /*packs*/, int /*sm_margin*/, Tensor* out, Tensor* stats) {
  refuse_if(qv || q_descale || k_descale || v_descale || softcap > 0, "qv, softcap or a descale");
  const Attention problem =
      packed(call, view(q), view(k), view(v), {view(query_offsets), view(used_queries)},
             {view(key_offsets), view(used_keys)}, scale, band_of(causal, before, after));
  run(call, problem, shape_of_result(q, v), out, stats);
  call.allocate(stats, {problem.heads(), problem.queries()});  // the same memory, without the batch
}

void FlashAttnV3VarlenGrad(Call& call, const Tensor& q, const Tensor& k, const Tensor& v,
                           const Tensor& out, const Tensor& stats, const Tensor& query_offsets,
                           const Tensor& key_offsets, const OptionalTensor& used_queries,
                           const OptionalTensor& used_keys, const Tensor& dout, float scale,
                           const phi::Scalar&, const phi::Scalar&, bool causal, int before,
                           int after, float /*softcap*/, int /*sm_margin*/, Tensor* dq, Tensor* dk,
                           Tensor* dv) {
  const Attention problem =
      packed(call, view(q), view(k), view(v), {view(query_offsets), view(used_queries)},
             {view(key_offsets), view(used_keys)}, scale, band_of(causal, before, after));
  run_grad(call, problem, out, view(stats).unsqueeze(0), dout, {q, dq}, {k, dk}, {v, dv});
}

// [tokens, query heads for each key head + 2, key heads, width], where the last two are k and v.
struct Stacked {
  View q, k, v;

  Stacked(const View& qkv, const Tensor& offsets, bool is_padded) {
    require(qkv.rank() == 4 && qkv.shape[1] >= 3,
            "qkv must be [tokens, groups + 2, key heads, width], but is ", qkv.shape);
    const int64_t batch = is_padded ? offsets.numel() - 1 : 1, groups = qkv.shape[1] - 2;
    require(batch > 0 && qkv.shape[0] % batch == 0, "the ", qkv.shape[0], " tokens are not ", batch,
            " padded sequences");
    const View heads =
        qkv.reshape({batch, qkv.shape[0] / batch, qkv.shape[1] * qkv.shape[2], qkv.shape[3]});
    const int64_t key_heads = qkv.shape[2];
    q = heads.slice(2, 0, groups * key_heads);
    k = heads.slice(2, groups * key_heads, key_heads),
    v = heads.slice(2, (groups + 1) * key_heads, key_heads);
  }
};

Attention stacked(Call& call, const Tensor& qkv, const Tensor& query_offsets,
                  const Tensor& key_offsets, float scale, bool causal, bool is_padded) {
  const auto [q, k, v] = Stacked(view(qkv), query_offsets, is_padded);
  Attention problem = problem_of(q, k, v);
  problem.given_scale = scale;
  (is_padded ? ops::keep_padded : ops::keep_packed)(call, {view(query_offsets)},
                                                    {view(key_offsets)}, band_of(causal), problem);
  return problem;
}

void FlashAttnVarlenQKVPacked(Call& call, const Tensor& qkv, const Tensor& query_offsets,
                              const Tensor& key_offsets, const OptionalTensor& fixed_seed_offset,
                              const OptionalTensor& mask, const phi::Scalar&, const phi::Scalar&,
                              float scale, float dropout, bool causal, bool return_softmax,
                              bool is_test, const std::string& generator, bool is_padded,
                              Tensor* out, Tensor* softmax, Tensor* stats, Tensor* seed) {
  refuse_if(!!mask, "attn_mask");
  Attention problem = stacked(call, qkv, query_offsets, key_offsets, scale, causal, is_padded);
  refuse_softmax(call, return_softmax, softmax, problem.q.dtype);
  draw_dropout(call, problem, dropout, is_test, {fixed_seed_offset, generator}, seed);
  run(call, problem, {qkv.dims()[0], problem.heads(), problem.q.shape[3]}, out, stats);
}

void FlashAttnVarlenQKVPackedGrad(Call& call, const Tensor& qkv, const Tensor& query_offsets,
                                  const Tensor& key_offsets, const Tensor& out, const Tensor& stats,
                                  const Tensor& seed, const OptionalTensor& /*mask*/,
                                  const Tensor& dout, const phi::Scalar&, const phi::Scalar&,
                                  float scale, float dropout, bool causal, bool is_padded,
                                  Tensor* dqkv) {
  Attention problem = stacked(call, qkv, query_offsets, key_offsets, scale, causal, is_padded);
  repeat_dropout(problem, dropout, seed);
  const auto [dq, dk, dv] = Stacked(call.allocate(dqkv, shape_of(qkv)), query_offsets, is_padded);
  const auto like = [&](const View& x) { return call.scratch(x.dtype, x.shape); };
  const AttentionGradients found{like(dq), like(dk), like(dv)};
  ops::attention_grad(call, problem, view(out).reshape(dq.shape), view(stats),
                      view(dout).reshape(dq.shape), found);
  ops::assign(call, found.dq, dq), ops::assign(call, found.dk, dk), ops::assign(call, found.dv, dv);
}

// For the ops with dropout, whose seed may be on the host.
void has_stats_and_seed(phi::Kernel* kernel, int fixed_seed_offset) {
  input_stays_put(kernel, fixed_seed_offset);
  outputs_are(kernel, phi::DataType::FLOAT32, {2});
  outputs_are(kernel, phi::DataType::INT64, {3});
}

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(flashmask_attention, FlashMask, kFloats) { has_stats_and_seed(kernel, 4); }
NVGPU_UNDECLARED_VIEW_KERNEL(flashmask_attention_grad, FlashMaskGrad, kFloats) {}
NVGPU_VIEW_KERNEL(flash_attn_unpadded, FlashAttnUnpadded, kFloats) {
  has_stats_and_seed(kernel, 5);
}
NVGPU_VIEW_KERNEL(flash_attn_unpadded_grad, FlashAttnUnpaddedGrad, kFloats) {}
NVGPU_UNDECLARED_KERNEL(flash_attn_varlen_qkvpacked, FlashAttnVarlenQKVPacked, kFloats) {
  has_stats_and_seed(kernel, 3);
}
NVGPU_UNDECLARED_KERNEL(flash_attn_varlen_qkvpacked_grad, FlashAttnVarlenQKVPackedGrad, kFloats) {}
NVGPU_UNDECLARED_KERNEL(flashmask_attention_v2, FlashMaskV2, kFloats) {
  outputs_are(kernel, phi::DataType::FLOAT32, {1});
}
NVGPU_UNDECLARED_KERNEL(flashmask_attention_v2_grad, FlashMaskV2Grad, kFloats) {}
NVGPU_UNDECLARED_KERNEL(flash_attn_v3, FlashAttnV3, kFloats) {
  outputs_are(kernel, phi::DataType::FLOAT32, {1});
}
NVGPU_UNDECLARED_KERNEL(flash_attn_v3_grad, FlashAttnV3Grad, kFloats) {}
NVGPU_UNDECLARED_KERNEL(flash_attn_v3_varlen, FlashAttnV3Varlen, kFloats) {
  outputs_are(kernel, phi::DataType::FLOAT32, {1});
}
NVGPU_UNDECLARED_KERNEL(flash_attn_v3_varlen_grad, FlashAttnV3VarlenGrad, kFloats) {}
