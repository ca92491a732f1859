#include "backends/gpu/register/quantized/activations.h"
#include "backends/gpu/register/undeclared.h"
#include "headers/math/arithmetic_kernel.h"
#include "headers/math/min_max_kernel.h"
#include "headers/nn/cached_attention_kernel.h"
#include "kernels/primitives/copy.h"

namespace nvgpu {
namespace {

// `x` itself, or if it `must_stay` a copy, as [tokens, heads, width] with the bias added.
View heads_of(Call& call, const View& x, const OptionalTensor& bias, int64_t width,
              bool must_stay) {
  require(x.rank() >= 2 && width > 0 && x.shape.range(1, x.rank()).product() % width == 0,
          "qkv of shape ", x.shape, " has no heads of width ", width);
  const int64_t row = x.shape.range(1, x.rank()).product();
  const View rows = x.reshape({x.shape[0], row}),
             result = must_stay ? call.scratch(x.dtype, rows.shape) : rows;
  if (bias) {
    ops::add(call, rows, view(*bias).flatten(), result);
  } else if (must_stay) {
    copy(call, rows, result);
  }
  return result.reshape({x.shape[0], row / width, width});
}

// The op works in place, but a graph may give it a new tensor.
View updated(Call& call, const Tensor& input, Tensor* output) {
  if (!output->IsSharedWith(input)) output->ShareDataWith(input);
  return call.allocate(output, shape_of(input), dtype_of(input.dtype()));
}

// The tables are [2, batch, ..., width], with one row for each sequence. Each of `parts` turns
// alone.
void turn_by_sequence(Call& call, const View& heads, const View& tables, int parts,
                      bool pairs_neighbours) {
  const int64_t batch = heads.shape[0], width = heads.shape[2];
  require(tables.numel() >= 2 * batch * width && width % parts == 0, "rotary_tensor of shape ",
          tables.shape, " does not fit heads of shape ", heads.shape);
  const View rows = tables.flatten().slice(0, 0, 2 * batch * width).reshape({2, batch, 1, width});
  const int64_t share = pairs_neighbours ? width : width / parts;
  for (int64_t first = 0; first < width; first += share) {
    const View part = heads.unsqueeze(1).slice(3, first, share), own = rows.slice(3, first, share);
    ops::rotate(call, part, {own.select(0, 0), own.select(0, 1), std::nullopt, pairs_neighbours},
                part);
  }
}

void MaskedMultiheadAttention(Call& call, const Tensor& x, const Tensor& cache,
                              const OptionalTensor& bias, const OptionalTensor& mask,
                              const OptionalTensor& cum_offsets, const OptionalTensor& lengths,
                              const OptionalTensor& tables, const OptionalTensor& beam_offsets,
                              const OptionalTensor& input_scales, const OptionalTensor& shift,
                              const OptionalTensor& smooth, int /*seq_len*/, int rotary_parts,
                              bool neox, const std::string& /*compute_dtype*/, float out_scale,
                              int rounding, float largest, float least, Tensor* out,
                              Tensor* cache_out, Tensor* /*beam_offsets_out*/) {
  refuse_if(cum_offsets || beam_offsets, "cum_offsets or beam_cache_offset");
  require(lengths || mask, "sequence_lengths or src_mask must tell how much is cached");
  require(rotary_parts <= 0 || tables, "rotary_emb_dims is ", rotary_parts,
          ", but there is no rotary_tensor");
  const View cached = updated(call, cache, cache_out);
  const View qkv = heads_of(call, dequantized_input(call, view(x), input_scales, cached.dtype),
                            bias, cached.shape[4], rotary_parts > 0 || bias);
  const int64_t batch = qkv.shape[0], key_heads = cached.shape[2];
  if (rotary_parts > 0)
    turn_by_sequence(call, qkv.slice(1, 0, qkv.shape[1] - key_heads), view(*tables), rotary_parts,
                     !neox);
  const View so_far =
      lengths ? view(*lengths)
              : constant(call, shape_of(*mask).back() - 1, DType::kInt32).broadcast_to({batch});
  const QuantizedOutput result(
      call, out, {batch, (qkv.shape[1] - 2 * key_heads) * qkv.shape[2]}, qkv.dtype,
      {out_scale, rounding != 0, largest, least, view(shift), view(smooth)});
  ops::attend_to_cache(call, qkv, {cached, so_far}, view(mask), result.target);
  result.finish();
}

// True unless the host has the number, and it is 0.
bool may_be_positive(const OptionalTensor& longest) {
  return !longest || !phi::is_cpu_place(longest->place()) ||
         longest->dtype() != phi::DataType::INT32 || *longest->data<int>() > 0;
}

void BlockMultiheadAttention(
    Call& call, const Tensor& x, const Tensor& keys, const Tensor& values,
    const Tensor& prompt_lengths, const Tensor& cached_lengths, const Tensor& /*lengths*/,
    const Tensor& /*padding_offsets*/, const Tensor& /*cum_offsets*/, const Tensor& offsets,
    const Tensor& /*key_offsets*/, const Tensor& pages, const OptionalTensor& earlier_keys,
    const OptionalTensor& earlier_values, const OptionalTensor& tables,
    const OptionalTensor& prompt_mask, const OptionalTensor& mask, const OptionalTensor& key_scales,
    const OptionalTensor& value_scales, const OptionalTensor& /*key_inverse_scales*/,
    const OptionalTensor& /*value_inverse_scales*/, const OptionalTensor& input_scales,
    const OptionalTensor& bias, const OptionalTensor& shift, const OptionalTensor& smooth,
    const OptionalTensor& longest_prompt, const OptionalTensor& longest_cached, int /*max_seq_len*/,
    int /*block_size*/, bool neox, bool /*dynamic_cachekv_quant*/, int rounding, float largest,
    float least, float out_scale, const std::string& /*compute_dtype*/, float /*rope_theta*/,
    Tensor* out, Tensor* x_out, Tensor* keys_out, Tensor* values_out) {
  refuse_if(earlier_keys || earlier_values, "pre_key_cache");
  refuse_if(key_scales || value_scales, "a quantised cache");
  refuse_if(prompt_mask && may_be_positive(longest_prompt),
            "a mask for prompts, which are causal,");
  const PagedCache cache{updated(call, keys, keys_out),
                         updated(call, values, values_out),
                         view(pages),
                         view(prompt_lengths),
                         view(cached_lengths),
                         view(offsets),
                         may_be_positive(longest_prompt),
                         may_be_positive(longest_cached)};
  require(cache.keys.rank() == 4, "key_cache must have 4 axes, but is ", cache.keys.shape);
  const View qkv = heads_of(
      call, dequantized_input(call, updated(call, x, x_out), input_scales, cache.keys.dtype), bias,
      cache.keys.shape[3], false);
  std::optional<Rotation> rotation;
  if (tables) {
    const View both = view(*tables);
    require(both.rank() == 5 && both.shape[0] == 2 && both.shape[3] == 1,
            "rope_emb must be [2, batch, length, 1, width], but is ", both.shape);
    const View shared = both.select(3, 0).slice(1, 0, 1);
    rotation = {shared.select(0, 0), shared.select(0, 1), std::nullopt, !neox};
  }
  const QuantizedOutput result(
      call, out, {qkv.shape[0], (qkv.shape[1] - 2 * cache.keys.shape[1]) * qkv.shape[2]}, qkv.dtype,
      {out_scale, rounding != 0, largest, least, view(shift), view(smooth)});
  ops::attend_to_pages(call, qkv, cache, rotation, view(mask), result.target);
  result.finish();
}

void BlhaGetMaxLen(Call& call, const Tensor& prompt_lengths, const Tensor& cached_lengths,
                   const Tensor& of_batch_size, Tensor* longest_prompt, Tensor* longest_cached) {
  const View found = call.scratch(DType::kInt32, {2});
  fill(call, 0, found);
  for (const int which : {0, 1}) {
    const View all =
        converted(call, view(which ? cached_lengths : prompt_lengths).flatten(), DType::kInt32);
    const int64_t batch =
        std::min(all.numel(), shape_of(of_batch_size).empty() ? 1 : shape_of(of_batch_size)[0]);
    if (batch > 0) ops::max(call, all.slice(0, 0, batch), found.slice(0, which, 1));
  }
  int numbers[2];
  call.download(numbers, found.data, sizeof numbers);
  *call.paddle().HostAlloc<int>(&longest_prompt->Resize({1})) = numbers[0];
  *call.paddle().HostAlloc<int>(&longest_cached->Resize({1})) = numbers[1];
}

constexpr DTypeSet kServed{kHalves, DType::kFloat32, DType::kInt32};

}  // namespace
}  // namespace nvgpu

NVGPU_UNDECLARED_KERNEL(masked_multihead_attention, MaskedMultiheadAttention, kServed) {
  for (const int output : {0, 1, 2}) output_dtype_varies(kernel, output);
}
NVGPU_UNDECLARED_KERNEL(block_multihead_attention, BlockMultiheadAttention, kServed) {
  for (const int input : {24, 25}) input_stays_put(kernel, input);
  for (const int output : {0, 2, 3}) output_dtype_varies(kernel, output);
}
NVGPU_UNDECLARED_KERNEL(blha_get_max_len, BlhaGetMaxLen, kIndices) {
  input_stays_put(kernel, 2);
  for (const int output : {0, 1})
    kernel->OutputAt(output).SetBackend(phi::Backend::CPU).SetDataType(phi::DataType::INT32);
}
