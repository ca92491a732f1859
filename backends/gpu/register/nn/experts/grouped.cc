// DeepSeek's ops for experts that take all of their tokens, in counts that the host knows.

#include "backends/gpu/register/undeclared.h"
#include "headers/nn/experts_kernel.h"
#include "kernels/device/sizes.h"
#include "kernels/libraries/gemm.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/indexing.h"
#include "kernels/primitives/sparse_rows.h"

namespace nvgpu {
namespace {

// values[choices[i]], or zeros.
void take_values(Call& call, const View& values, const View& choices, const View& out) {
  take_rows(call, values.reshape({values.numel(), 1}), choices.flatten(),
            out.reshape({out.numel(), 1}));
}

// The column of a [tokens, experts + 1] table for each choice, which is the last one for none.
View columns_of(Call& call, const View& ids, int64_t experts) {
  const View columns = call.scratch(DType::kInt64, ids.shape);
  ops::quotients_or(call, ids, 1, experts, columns);
  return columns;
}

void MoePermute(Call& call, const Tensor& x, const OptionalTensor& scales, const Tensor& chosen,
                const Tensor& weights, int experts, const std::vector<int>& counts, int alignment,
                bool gathers, bool /*has_packed_scales*/, bool gives_ids, int buffer_size,
                Tensor* y, Tensor* row_map, Tensor* y_weights, Tensor* y_scales, Tensor* y_ids) {
  refuse_if(buffer_size >= 0, "override_buffer_size");
  const View input = view(x), ids = view(chosen);
  require(input.rank() == 2 && ids.rank() == 2 && ids.shape[0] == input.shape[0] &&
              shape_of(weights) == ids.shape,
          "the choices of shapes ", ids.shape, " and ", shape_of(weights),
          " do not fit the tokens of shape ", input.shape);
  require(experts > 0 && static_cast<int>(counts.size()) == experts && alignment > 0 &&
              *std::min_element(counts.begin(), counts.end()) >= 0,
          "tokens_per_expert must have a count for each of ", experts,
          " experts, and padding_alignment be positive");
  std::vector<int64_t> bounds{0};
  for (const int count : counts) bounds.push_back(bounds.back() + round_up(count, alignment));
  const View first_rows = uploaded(call, bounds);
  const int64_t count = bounds.back();
  const View rows =
      ops::rows_of_choices(call, ids, ops::queue_up(call, ids, {experts, INT64_MAX, false}).places,
                           first_rows, first_rows.slice(0, 1, experts));
  const View choices = ops::choices_of_rows(call, rows, count),
             tokens = call.scratch(DType::kInt64, {count});
  ops::quotients_or(call, choices, ids.shape[1], -1, tokens);

  const View table = call.scratch(DType::kInt64, {input.shape[0], experts + 1});
  scatter(call, constant(call, -1, DType::kInt64), 1, columns_of(call, ids, experts), rows,
          ScatterMode::kAssign, table);
  copy(call, table.slice(1, 0, experts),
       call.allocate(row_map, {input.shape[0], experts}, DType::kInt32));
  take_values(call, view(weights), choices,
              call.allocate(y_weights, {count}, dtype_of(weights.dtype())));
  take_rows(call, input, tokens, call.allocate(y, {gathers ? count : 0, input.shape[1]}));
  if (scales && scales->numel() > 0) {
    take_rows(call, as_rows(view(*scales)), tokens,
              call.allocate(y_scales, {gathers ? count : 0, shape_of(*scales).back()},
                            dtype_of(scales->dtype())));
  } else {
    call.allocate(y_scales, {0}, DType::kFloat32);
  }
  const View labels = call.allocate(y_ids, {gives_ids ? count : 0}, DType::kInt32);
  if (!gives_ids) return;
  take_values(call, converted(call, ids, DType::kInt32), choices, labels);
  ops::where_placed(call, choices, labels, -1, labels);
}

void MoeUnpermute(Call& call, const Tensor& y, const Tensor& row_map, const Tensor& chosen,
                  const Tensor& y_weights, int tokens, int experts, bool /*use_mix_precision*/,
                  bool is_weighted, Tensor* x, Tensor* weights) {
  const View input = view(y), ids = view(chosen);
  require(input.rank() == 2 && shape_of(row_map) == Dims{tokens, experts} && ids.rank() == 2 &&
              ids.shape[0] == tokens && y_weights.numel() == input.shape[0],
          "the row map of shape ", shape_of(row_map), " and the choices of shape ", ids.shape,
          " do not fit ", tokens, " tokens, ", experts, " experts and rows of shape ", input.shape);
  const View table = call.scratch(DType::kInt64, {tokens, experts + 1}),
             rows = call.scratch(DType::kInt64, ids.shape);
  fill(call, -1, table);
  copy(call, view(row_map), table.slice(1, 0, experts));
  gather(call, table, 1, columns_of(call, ids, experts), rows);
  const View factors = call.allocate(weights, ids.shape, DType::kFloat32);
  ops::combine(call, converted(call, view(y_weights), DType::kFloat32).reshape({input.shape[0], 1}),
               rows.reshape({rows.numel(), 1}), {}, factors.reshape({rows.numel(), 1}));
  ops::combine(call, input, rows, is_weighted ? OptionalView(factors) : std::nullopt,
               call.allocate(x, {tokens, input.shape[1]}));
}

// Each run of rows meets its own matrix, or with `lhs_is_transposed` the same run of `rhs`.
void BatchedGemm(Call& call, const Tensor& lhs, const Tensor& rhs,
                 const std::vector<int64_t>& counts, bool lhs_is_transposed, bool rhs_is_transposed,
                 Tensor* out) {
  const View a = view(lhs), b = view(rhs);
  const int64_t groups = counts.size();
  int64_t total = 0;
  for (const int64_t count : counts) require(count >= 0, "a batch size is ", count), total += count;
  require(a.rank() == 2 && total == a.shape[0] &&
              (lhs_is_transposed ? b.rank() == 2 && b.shape[0] == total && !rhs_is_transposed
                                 : b.rank() == 3 && b.shape[0] == groups),
          groups, " batches of ", total, " rows in all do not fit lhs of shape ", a.shape,
          " and rhs of shape ", b.shape);
  const View matrices = rhs_is_transposed ? b.transpose(1, 2) : b;
  const View result = call.allocate(
      out,
      lhs_is_transposed ? Dims{groups, a.shape[1], b.shape[1]} : Dims{total, matrices.shape[2]},
      a.dtype);
  for (int64_t group = 0, first = 0; group < groups; first += counts[group++]) {
    const auto run_of = [&](const View& x) { return x.slice(0, first, counts[group]); };
    if (lhs_is_transposed) {
      gemm(call, run_of(a).transpose(0, 1), run_of(b), result.select(0, group));
    } else {
      gemm(call, run_of(a), matrices.select(0, group), run_of(result));
    }
  }
}

}  // namespace
}  // namespace nvgpu

NVGPU_UNDECLARED_KERNEL(moe_permute, MoePermute, kFloats, DType::kFloat8E4M3) {
  outputs_are(kernel, phi::DataType::INT32, {1, 4}),
      outputs_are(kernel, phi::DataType::FLOAT32, {2});
  output_dtype_varies(kernel, 3);
}
NVGPU_UNDECLARED_KERNEL(moe_unpermute, MoeUnpermute, kFloats) {
  outputs_are(kernel, phi::DataType::FLOAT32, {1});
}
NVGPU_UNDECLARED_KERNEL(batched_gemm, BatchedGemm, kFloats) { output_dtype_varies(kernel); }
