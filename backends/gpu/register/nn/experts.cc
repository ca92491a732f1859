// ERNIE's ops for experts with a capacity. A choice that is dropped has the weight 0 and the row 0.

#include <numeric>

#include "backends/gpu/register/undeclared.h"
#include "headers/math/arithmetic_kernel.h"
#include "headers/nn/experts_kernel.h"
#include "headers/quantized/float8_kernel.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/running_sum.h"
#include "kernels/primitives/sort.h"
#include "kernels/primitives/sparse_rows.h"

namespace nvgpu {
namespace {

// With `capacity` rows for each expert from `first` on.
View padded_rows(Call& call, const View& ids, const View& places, const Queueing& how) {
  std::vector<int64_t> bounds(how.experts + 1);
  for (int64_t i = 0; i <= how.experts; ++i) bounds[i] = (i - how.first_expert) * how.capacity;
  const View all = uploaded(call, bounds);
  return ops::rows_of_choices(call, ids, places, all, all.slice(0, 1, how.experts));
}

View tokens_of_rows(Call& call, const View& rows, int64_t count) {
  const View tokens = ops::choices_of_rows(call, rows, count);
  ops::quotients_or(call, tokens, rows.shape[1], -1, tokens);
  return tokens;
}

struct Routing {
  Tensor *weights, *scatter_index, *expert_offset, *ids;
};

// Returns the token of each of the experts' rows.
View route(Call& call, const Tensor& x, const Tensor& probabilities, const OptionalTensor& bias,
           int64_t k, int64_t capacity, bool is_padded, const Routing& out) {
  const View scores = converted(call, view(probabilities), DType::kFloat32);
  require(x.dims().size() == 2 && scores.rank() == 2 && scores.shape[0] == x.dims()[0] && k > 0 &&
              k <= scores.shape[1] && capacity >= 0,
          "cannot choose ", k, " experts of capacity ", capacity, " for x of shape ", shape_of(x),
          " by gate_logits of shape ", scores.shape);
  const int64_t tokens = scores.shape[0];
  const Queueing how{scores.shape[1], capacity, is_padded};
  const View weights = call.allocate(out.weights, {tokens, k}, DType::kFloat32),
             ids = call.allocate(out.ids, {tokens, k}, DType::kInt32);
  ops::choose_experts(call, scores, view(bias), weights, ids);
  const auto [places, starts] = ops::queue_up(call, ids, how);
  const View ends = starts.slice(0, 1, how.experts);
  const View rows = is_padded ? padded_rows(call, ids, places, how)
                              : ops::rows_of_choices(call, ids, places, starts, ends);
  copy(call, ends, call.allocate(out.expert_offset, ends.shape, DType::kInt64));
  ops::where_placed(call, rows, weights, 0, weights);
  ops::quotients_or(call, rows, 1, 0,
                    call.allocate(out.scatter_index, {k, tokens}, DType::kInt32).transpose(0, 1));
  return tokens_of_rows(call, rows, is_padded ? how.experts * capacity : tokens * k);
}

void MoeGateDispatch(Call& call, const Tensor& x, const Tensor& probabilities,
                     const OptionalTensor& bias, int64_t k, int64_t capacity, bool is_padded,
                     Tensor* y, Tensor* weights, Tensor* scatter_index, Tensor* expert_offset,
                     Tensor* ids) {
  const View tokens = route(call, x, probabilities, bias, k, capacity, is_padded,
                            {weights, scatter_index, expert_offset, ids});
  const Dims shape{tokens.numel(), x.dims()[1]};
  // For distributed tensors, Paddle gives the experts an axis.
  take_rows(call, view(x), tokens,
            call.allocate(y, y->numel() == shape.product() ? shape_of(*y) : shape).reshape(shape));
}

// The rows go as [expert of a rank, rank, capacity], but scatter_index counts them as usual.
void MoeGateDispatchPermute(Call& call, const Tensor& x, const Tensor& probabilities,
                            const OptionalTensor& bias, int64_t k, int64_t capacity, int64_t ranks,
                            Tensor* y, Tensor* weights, Tensor* scatter_index,
                            Tensor* expert_offset, Tensor* ids) {
  const View tokens = route(call, x, probabilities, bias, k, capacity, true,
                            {weights, scatter_index, expert_offset, ids});
  const int64_t experts = probabilities.dims()[1];
  require(ranks > 0 && experts % ranks == 0, experts, " experts cannot be shared out among ", ranks,
          " ranks");
  const View permuted =
      densified(call, tokens.reshape({ranks, experts / ranks, capacity}).transpose(0, 1));
  take_rows(call, view(x), permuted.flatten(),
            as_rows(call.allocate(y, join(permuted.shape, {x.dims()[1]}))));
}

void MoeGateDispatchAndQuant(Call& call, const Tensor& x, const Tensor& probabilities,
                             const OptionalTensor& bias, int64_t k, int64_t capacity,
                             bool is_padded, bool in_powers_of_two, Tensor* y, Tensor* scales,
                             Tensor* weights, Tensor* scatter_index, Tensor* expert_offset,
                             Tensor* ids) {
  const View tokens = route(call, x, probabilities, bias, k, capacity, is_padded,
                            {weights, scatter_index, expert_offset, ids});
  const View rows = call.scratch(dtype_of(x.dtype()), {tokens.numel(), x.dims()[1]});
  take_rows(call, view(x), tokens, rows);
  const Float8Blocks blocks{1, 0, in_powers_of_two};
  ops::quantize_blocks(call, rows, blocks, call.allocate(y, rows.shape, DType::kFloat8E4M3),
                       call.allocate(scales, blocks.scales_shape(rows.shape), DType::kFloat32));
}

// Returns the rows of the choices that were kept.
View gather_back(Call& call, const Tensor& weights, const Tensor& scatter_index, const View& dy,
                 Tensor* dx) {
  require(scatter_index.dims().size() == 2, "scatter_index must be [k, tokens], but is ",
          shape_of(scatter_index));
  const View rows = ops::rows_with_weight(call, view(scatter_index).transpose(0, 1), view(weights),
                                          0, dy.shape[0]);
  if (dx)
    ops::combine(call, dy, rows, {}, call.allocate(dx, {rows.shape[0], dy.shape[1]}, dy.dtype));
  return rows;
}

void dispatch_grad(Call& call, const Tensor& weights, const Tensor& scatter_index,
                   const Tensor& ids, const View& dy, const Tensor& dweights, Tensor* dx,
                   Tensor* dprobabilities) {
  const View rows = gather_back(call, weights, scatter_index, dy, dx);
  if (!dprobabilities) return;
  const View slopes = call.scratch(DType::kFloat32, rows.shape);
  ops::where_placed(call, rows, view(dweights), 0, slopes);
  unsort(call, slopes, converted(call, view(ids), DType::kInt64), 1,
         call.allocate(dprobabilities, shape_of(*dprobabilities), DType::kFloat32));
}

void MoeGateDispatchGrad(Call& call, const Tensor& weights, const Tensor& scatter_index,
                         const Tensor& ids, const Tensor& dy, const Tensor& dweights, int64_t /*k*/,
                         int64_t /*capacity*/, bool is_padded, Tensor* dx, Tensor* dprobabilities) {
  refuse_if(!is_padded && dprobabilities,
            "the gates' gradient without use_pad, whose shape Paddle cannot tell,");
  dispatch_grad(call, weights, scatter_index, ids, as_rows(view(dy)), dweights, dx, dprobabilities);
}

void MoeGateDispatchPermuteGrad(Call& call, const Tensor& weights, const Tensor& scatter_index,
                                const Tensor& ids, const Tensor& dy, const Tensor& dweights,
                                int64_t /*k*/, int64_t /*capacity*/, int64_t /*ranks*/, Tensor* dx,
                                Tensor* dprobabilities) {
  require(dy.dims().size() == 4,
          "the gradient must be [experts of a rank, ranks, capacity, width], but is ",
          shape_of(dy));
  dispatch_grad(call, weights, scatter_index, ids,
                as_rows(densified(call, view(dy).transpose(0, 1))), dweights, dx, dprobabilities);
}

View differences(Call& call, const View& starts, Tensor* out) {
  const int64_t count = starts.numel() - 1;
  const View counts = call.allocate(out, {count}, DType::kInt64);
  ops::subtract(call, starts.slice(0, 1, count), starts.slice(0, 0, count), counts);
  return counts;
}

// The experts are chosen already, and only some are here. Each keeps its tokens in their order.
void MoeGateDispatchPartial(Call& call, const Tensor& x, const Tensor& weights,
                            const Tensor& chosen, int64_t k, int64_t capacity, int64_t experts,
                            bool is_padded, int64_t first, int64_t end, bool keeps_last, Tensor* y,
                            Tensor* weights_out, Tensor* scatter_index, Tensor* sources,
                            Tensor* counts, Tensor* local_counts) {
  const View ids = view(chosen), input = view(x);
  require(input.rank() == 2 && ids.shape == Dims{input.shape[0], k} &&
              shape_of(weights) == ids.shape && 0 <= first && first <= end && end <= experts &&
              capacity >= 0,
          "expert_id of shape ", ids.shape, " and experts [", first, ", ", end, ") of ", experts,
          " do not fit x of shape ", input.shape);
  const Queues wishes =
      ops::queue_up(call, ids, {experts, capacity, true, keeps_last && !is_padded, first, end});
  const View all_counts = differences(call, wishes.starts, counts),
             kept_ids = call.scratch(DType::kInt64, ids.shape);
  ops::where_placed(call, wishes.places, ids, -1, kept_ids);
  const Queueing how{experts, capacity, false, false, first, end};
  const auto [places, starts] = ops::queue_up(call, kept_ids, how);
  const View kept_counts = differences(call, starts, local_counts);
  if (is_padded)
    copy(call, all_counts.slice(0, first, end - first), kept_counts.slice(0, first, end - first));
  const View first_rows = running_sums(call, kept_counts, 0, {/*exclusive=*/true}),
             end_rows = running_sums(call, kept_counts, 0);
  const View rows = is_padded ? padded_rows(call, kept_ids, places, how)
                              : ops::rows_of_choices(call, kept_ids, places, first_rows, end_rows);
  const int64_t count =
      is_padded ? (end - first) * capacity : call.download(end_rows.as<int64_t>() + experts - 1);
  // As on a CUDA build, there is one row even if no token came.
  const View tokens = tokens_of_rows(call, rows, is_padded ? count : std::max<int64_t>(count, 1));
  take_rows(call, input, tokens, call.allocate(y, {tokens.numel(), input.shape[1]}));
  ops::quotients_or(call, tokens, 1, input.shape[0],
                    call.allocate(sources, tokens.shape, DType::kInt32));
  ops::where_placed(call, rows, view(weights), 0,
                    call.allocate(weights_out, ids.shape, DType::kFloat32));
  ops::quotients_or(
      call, rows, 1, 0,
      call.allocate(scatter_index, {k, input.shape[0]}, DType::kInt32).transpose(0, 1));
}

void MoeGateDispatchPartialGrad(Call& call, const Tensor& weights, const Tensor& scatter_index,
                                const Tensor& /*sources*/, const Tensor& /*counts*/,
                                const Tensor& /*local_counts*/, const Tensor& dy,
                                const Tensor& dweights_out, int64_t, int64_t, bool, int64_t,
                                int64_t, Tensor* dx, Tensor* dweights) {
  const View rows = gather_back(call, weights, scatter_index, as_rows(view(dy)), dx);
  if (dweights)
    ops::where_placed(call, rows, view(dweights_out), 0,
                      call.allocate(dweights, rows.shape, DType::kFloat32));
}

View rows_to_combine(Call& call, const Tensor& x, const Tensor& weights, const Tensor& index,
                     double least) {
  require(x.dims().size() == 2, "x must be a matrix, but is ", shape_of(x));
  return ops::rows_with_weight(call, view(index), view(weights), least, x.dims()[0]);
}

void MoeCombine(Call& call, const Tensor& x, const Tensor& weights, const Tensor& index,
                Tensor* y) {
  const View rows = rows_to_combine(call, x, weights, index, 0);
  ops::combine(call, view(x), rows, view(weights), call.allocate(y, {rows.shape[0], x.dims()[1]}));
}

void gradient_of_rows(Call& call, const Tensor& x, const Tensor& weights, const Tensor& index,
                      const Tensor& dy, Tensor* dx) {
  if (dx)
    ops::combine_grad(call, view(dy), rows_to_combine(call, x, weights, index, 0), view(weights),
                      call.allocate(dx, shape_of(x)));
}

// Its caller sums the last axis of `products` to get the weights' gradient.
void MoeCombineGrad(Call& call, const Tensor& x, const Tensor& weights, const Tensor& index,
                    const Tensor& dy, Tensor* dx, Tensor* products) {
  gradient_of_rows(call, x, weights, index, dy, dx);
  if (!products) return;
  const View rows = rows_to_combine(call, x, weights, index, -1);
  const View result = call.allocate(products, join(rows.shape, {x.dims()[1]}), dtype_of(x.dtype()));
  take_rows(call, view(x), rows.flatten(), as_rows(result));
  ops::multiply(call, result, view(dy).unsqueeze(1), result);
}

void MoeCombineAutoGrad(Call& call, const Tensor& x, const Tensor& weights, const Tensor& index,
                        const Tensor& dy, Tensor* dx, Tensor* dweights, Tensor* dindex) {
  gradient_of_rows(call, x, weights, index, dy, dx);
  if (dindex) fill(call, 0, call.allocate(dindex, shape_of(index), DType::kInt32));
  if (!dweights) return;
  ops::combine_weights_grad(call, view(x), rows_to_combine(call, x, weights, index, -1), view(dy),
                            call.allocate(dweights, shape_of(weights), dtype_of(weights.dtype())));
}

void MoeCombineNoWeight(Call& call, const Tensor& x, const Tensor& weights, const Tensor& index,
                        float least, Tensor* y) {
  const View rows = rows_to_combine(call, x, weights, index, least);
  ops::combine(call, view(x), rows, {}, call.allocate(y, {rows.shape[0], x.dims()[1]}));
}

void MoeCombineNoWeightGrad(Call& call, const Tensor& x, const Tensor& weights, const Tensor& index,
                            const Tensor& dy, float least, Tensor* dx) {
  ops::combine_grad(call, view(dy), rows_to_combine(call, x, weights, index, least), {},
                    call.allocate(dx, shape_of(x), dtype_of(dy.dtype())));
}

double balance_factor(int64_t experts, bool is_grouped, int64_t k) {
  return is_grouped ? 1.0 * experts / k : experts;
}

void CalAuxLoss(Call& call, const Tensor& probabilities, const Tensor& counts,
                const OptionalTensor& token_mask, const OptionalTensor& dispatched_mask,
                int64_t experts, bool is_grouped, int64_t k, float least, Tensor* loss,
                Tensor* tokens, Tensor* shares) {
  const View gates = view(probabilities);
  require(gates.rank() == 2 && !shape_of(counts).empty() &&
              shape_of(counts).back() == gates.shape[1] && experts > 0,
          "dispatch_mask of shape ", shape_of(counts), " does not fit gate_prob of shape ",
          gates.shape);
  ops::balance_loss(call, gates, view(counts),
                    {balance_factor(experts, is_grouped, k), least, 1.0 * gates.numel() / experts,
                     view(token_mask), view(dispatched_mask)},
                    call.allocate(loss), call.allocate(tokens),
                    call.allocate(shares, {gates.shape[1]}));
}

void CalAuxLossGrad(Call& call, const Tensor& probabilities, const Tensor& tokens,
                    const Tensor& shares, const Tensor& dloss, int64_t experts, bool is_grouped,
                    int64_t k, Tensor* dprobabilities) {
  ops::balance_loss_grad(call, view(tokens), view(shares), view(dloss),
                         balance_factor(experts, is_grouped, k),
                         call.allocate(dprobabilities, shape_of(probabilities)));
}

void IntBincount(Call& call, const Tensor& x, int64_t low, int64_t high, int64_t dtype,
                 Tensor* out) {
  require(high >= low, "high is ", high, ", which is below low, ", low);
  constexpr int64_t kInt32InEitherNumbering[] = {2, static_cast<int64_t>(phi::DataType::INT32)};
  const bool is_narrow =
      std::count(std::begin(kInt32InEitherNumbering), std::end(kInt32InEitherNumbering), dtype);
  ops::count_values(call, view(x), low,
                    call.allocate(out, {high - low}, is_narrow ? DType::kInt32 : DType::kInt64));
}

void ExpandModalityExpertId(Call& call, const Tensor& ids, int64_t per_modality, int64_t group_size,
                            int64_t modality, bool is_grouped, Tensor* out) {
  require(ids.dims().size() == 2, "expert_id must be [tokens, k], but is ", shape_of(ids));
  ops::interleave_experts(call, view(ids), per_modality, is_grouped ? group_size : 0, modality,
                          call.allocate(out, shape_of(ids)));
}

void BuildSrcRankAndLocalExpertId(Call& call, const Tensor& counts,
                                  const std::vector<int64_t>& on_host, int64_t experts_per_rank,
                                  Tensor* ranks, Tensor* local_ids) {
  require(experts_per_rank > 0 && counts.numel() == static_cast<int64_t>(on_host.size()), "the ",
          counts.numel(), " counts do not fit the list of ", on_host.size());
  const Dims shape{std::accumulate(on_host.begin(), on_host.end(), int64_t{0})};
  ops::label_tokens(call, view(counts).flatten(), experts_per_rank,
                    call.allocate(ranks, shape, DType::kInt32),
                    call.allocate(local_ids, shape, DType::kInt32));
}

void gives_routing(phi::Kernel* kernel, int first) {
  outputs_are(kernel, phi::DataType::FLOAT32, {first});
  outputs_are(kernel, phi::DataType::INT32, {first + 1, first + 3});
  outputs_are(kernel, phi::DataType::INT64, {first + 2});
}

}  // namespace
}  // namespace nvgpu

NVGPU_UNDECLARED_KERNEL(moe_gate_dispatch, MoeGateDispatch, kFloats) { gives_routing(kernel, 1); }
NVGPU_UNDECLARED_KERNEL(moe_gate_dispatch_grad, MoeGateDispatchGrad, kFloats) {
  outputs_are(kernel, phi::DataType::FLOAT32, {1});
}
NVGPU_UNDECLARED_KERNEL(moe_gate_dispatch_permute, MoeGateDispatchPermute, kFloats) {
  gives_routing(kernel, 1);
}
NVGPU_UNDECLARED_KERNEL(moe_gate_dispatch_permute_grad, MoeGateDispatchPermuteGrad, kFloats) {
  outputs_are(kernel, phi::DataType::FLOAT32, {1});
}
NVGPU_UNDECLARED_KERNEL(moe_gate_dispatch_and_quant, MoeGateDispatchAndQuant, kHalves) {
  outputs_are(kernel, phi::DataType::FLOAT8_E4M3FN, {0}),
      outputs_are(kernel, phi::DataType::FLOAT32, {1});
  gives_routing(kernel, 2);
}
NVGPU_UNDECLARED_KERNEL(moe_gate_dispatch_partial_nosoftmaxtopk, MoeGateDispatchPartial, kFloats) {
  outputs_are(kernel, phi::DataType::FLOAT32, {1}),
      outputs_are(kernel, phi::DataType::INT32, {2, 3});
  outputs_are(kernel, phi::DataType::INT64, {4, 5});
}
NVGPU_UNDECLARED_KERNEL(moe_gate_dispatch_partial_nosoftmaxtopk_grad, MoeGateDispatchPartialGrad,
                        kFloats) {
  outputs_are(kernel, phi::DataType::FLOAT32, {1});
}
NVGPU_UNDECLARED_KERNEL(moe_combine, MoeCombine, kFloats) {}
NVGPU_UNDECLARED_KERNEL(moe_combine_grad, MoeCombineGrad, kFloats) {}
NVGPU_UNDECLARED_KERNEL(moe_combine_auto_grad, MoeCombineAutoGrad, kFloats) {
  outputs_are(kernel, phi::DataType::INT32, {2});
}
NVGPU_UNDECLARED_KERNEL(moe_combine_no_weight, MoeCombineNoWeight, kFloats) {}
NVGPU_UNDECLARED_KERNEL(moe_combine_no_weight_grad, MoeCombineNoWeightGrad, kFloats) {
  input_stays_put(kernel, 0);
}
NVGPU_UNDECLARED_KERNEL(cal_aux_loss, CalAuxLoss, kFloats) {}
NVGPU_UNDECLARED_KERNEL(cal_aux_loss_grad, CalAuxLossGrad, kFloats) {}
NVGPU_UNDECLARED_KERNEL(int_bincount, IntBincount, kIndices) { output_dtype_varies(kernel); }
NVGPU_UNDECLARED_KERNEL(expand_modality_expert_id, ExpandModalityExpertId, kIndices) {}
NVGPU_UNDECLARED_KERNEL(build_src_rank_and_local_expert_id, BuildSrcRankAndLocalExpertId,
                        kIndices) {
  outputs_are(kernel, phi::DataType::INT32, {0, 1});
}
