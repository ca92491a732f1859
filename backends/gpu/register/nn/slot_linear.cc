#include "backends/gpu/register/undeclared.h"
#include "headers/nn/slot_linear_kernel.h"
#include "headers/tensor/copy_kernel.h"

namespace nvgpu {
namespace {

void BatchFC(Call& call, const Tensor& x, const Tensor& weight, const Tensor& bias, Tensor* out) {
  require(shape_of(bias).size() == 2, "bias must be a matrix, but has shape ", shape_of(bias));
  ops::batch_fc(call, view(x), view(weight), view(bias), call.allocate(out));
}

void BatchFCGrad(Call& call, const Tensor& x, const Tensor& weight, const Tensor& /*bias*/,
                 const Tensor& dout, Tensor* dx, Tensor* dweight, Tensor* dbias) {
  ops::batch_fc_grad(call, view(x), view(weight), view(dout), call.allocate_if_wanted(dx),
                     call.allocate_if_wanted(dweight), call.allocate_if_wanted(dbias));
}

View by_rank(const View& neighbours, int64_t items, int max_rank) {
  return neighbours.slice(0, 0, items).reshape({items, max_rank, neighbours.shape[1] / max_rank});
}

// The two results that only the gradient needs are padded to `max_size` rows.
void RankAttention(Call& call, const Tensor& x, const Tensor& rank_offset, const Tensor& rank_param,
                   int max_rank, int max_size, Tensor* input_help, Tensor* out, Tensor* ins_rank) {
  const View input = view(x), links = view(rank_offset), weight = view(rank_param);
  require(max_rank > 0, "max_rank must be positive, but is ", max_rank);
  require(input.rank() == 2, "x must be a matrix, but has shape ", input.shape);
  const int64_t items = input.shape[0], width = max_rank * input.shape[1];
  const Dims of_links{items, 2 * int64_t{max_rank} + 1};
  require(links.shape == of_links && links.dtype == DType::kInt32,
          "rank_offset must be int32 of shape ", of_links, ", not ", links.dtype, " of shape ",
          links.shape);
  require(weight.rank() == 2 && weight.shape[0] == max_rank * width, "rank_param must have ",
          max_rank * width, " rows, but has shape ", weight.shape);

  const int64_t rows = std::max<int64_t>(items, max_size);
  const View help = call.allocate_or_scratch(input_help, {rows, width}, input.dtype);
  const View all_ranks = call.allocate_or_scratch(ins_rank, {rows, 1}, input.dtype);
  ops::full(call, 0, help.slice(0, items, rows - items));
  ops::full(call, -1, all_ranks.slice(0, items, rows - items));
  const View ranks = all_ranks.slice(0, 0, items), neighbours = by_rank(help, items, max_rank);
  ops::gather_by_rank(call, input, links, ranks, neighbours);
  ops::rank_attention(call, ranks, neighbours, weight, call.allocate(out));
}

void RankAttentionGrad(Call& call, const Tensor& /*x*/, const Tensor& /*rank_offset*/,
                       const Tensor& rank_param, const Tensor& input_help, const Tensor& ins_rank,
                       const Tensor& dout, int max_rank, int /*max_size*/, Tensor* dparam) {
  const int64_t items = shape_of(dout)[0];
  ops::rank_attention_grad(call, view(ins_rank).slice(0, 0, items),
                           by_rank(view(input_help), items, max_rank), view(dout),
                           call.allocate(dparam, shape_of(rank_param), dtype_of(dout.dtype())));
}

}  // namespace
}  // namespace nvgpu

NVGPU_UNDECLARED_KERNEL(batch_fc, BatchFC, kFloats) {}
NVGPU_UNDECLARED_KERNEL(batch_fc_grad, BatchFCGrad, kFloats) {}
NVGPU_UNDECLARED_KERNEL(rank_attention, RankAttention, kFloats) {}
NVGPU_UNDECLARED_KERNEL(rank_attention_grad, RankAttentionGrad, kFloats) {}
