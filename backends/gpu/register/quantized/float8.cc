#include "backends/gpu/register/undeclared.h"
#include "headers/nn/activation_kernel.h"
#include "headers/nn/fused_layers_kernel.h"
#include "headers/nn/rectifier_kernel.h"
#include "headers/quantized/float8_kernel.h"
#include "kernels/libraries/gemm.h"
#include "kernels/primitives/copy.h"

namespace nvgpu {
namespace {

constexpr int64_t kSquare = Float8Blocks::kColumns;

void quantize(Call& call, const View& x, const Float8Blocks& blocks, Tensor* codes, Tensor* scales,
              bool transposes_scales = false) {
  const Dims shape = blocks.scales_shape(x.shape);
  const View stored =
      call.allocate(scales, transposes_scales ? Dims{shape[1], shape[0]} : shape, DType::kFloat32);
  ops::quantize_blocks(call, x, blocks, call.allocate(codes, x.shape, DType::kFloat8E4M3),
                       transposes_scales ? stored.transpose(0, 1) : stored);
}

View dequantized(Call& call, const View& codes, const View& scales, int64_t block_rows,
                 DType dtype = DType::kBFloat16) {
  const View values = call.scratch(dtype, codes.shape);
  ops::dequantize_blocks(call, codes, scales, {block_rows}, values);
  return values;
}

void Fp8QuantBlockwise(Call& call, const Tensor& x, float least, bool by_rows, bool also_transposed,
                       bool transposes_scales, bool only_transposed, bool is_e5m2,
                       bool in_powers_of_two, bool packs_scales, Tensor* codes, Tensor* scales,
                       Tensor* transposed_codes, Tensor* transposed_scales) {
  refuse_if(is_e5m2 || packs_scales, "e5m2 or using_ue8m0_scale");
  const Float8Blocks blocks{by_rows ? 1 : kSquare, least, in_powers_of_two};
  const auto give = [&](bool is_wanted, const View& matrix, Tensor* its_codes, Tensor* its_scales) {
    if (!is_wanted) return void((call.allocate(its_codes, {0}), call.allocate(its_scales, {0})));
    const View stored = call.allocate(its_scales);  // Paddle pads their rows to a multiple of 4
    const View all = transposes_scales ? stored.transpose(0, 1) : stored;
    const Dims shape = blocks.scales_shape(matrix.shape);
    if (all.shape != shape) fill(call, 0, all);
    ops::quantize_blocks(call, matrix, blocks,
                         call.allocate(its_codes, matrix.shape, DType::kFloat8E4M3),
                         all.slice(0, 0, shape[0]).slice(1, 0, shape[1]));
  };
  give(!only_transposed, as_rows(view(x)), codes, scales);
  give(also_transposed, as_rows(view(x)).transpose(0, 1), transposed_codes, transposed_scales);
}

void FusedActDequant(Call& call, const Tensor& codes, const Tensor& scales, Tensor* out) {
  ops::dequantize_blocks(call, view(codes), view(scales), {1},
                         call.allocate(out, shape_of(codes), DType::kBFloat16));
}

template <bool kTransposes>
void FusedStackQuant(Call& call, const Tensors& matrices, Tensor* codes, Tensor* scales) {
  require(!matrices.empty(), "there is nothing to stack");
  const auto oriented = [](const Tensor* x) {
    return kTransposes ? as_rows(view(*x)).transpose(0, 1) : as_rows(view(*x));
  };
  const View first = oriented(matrices[0]),
             stack = call.scratch(first.dtype,
                                  join({static_cast<int64_t>(matrices.size())}, first.shape));
  for (size_t i = 0; i < matrices.size(); ++i) {
    require(oriented(matrices[i]).shape == first.shape, "the matrices have shapes ",
            shape_of(*matrices[0]), " and ", shape_of(*matrices[i]));
    copy(call, oriented(matrices[i]), stack.select(0, i));
  }
  quantize(call, as_rows(stack), {kSquare}, codes, scales);
}

// Each expert's run of rows, transposed.
void split_and_quantize(Call& call, const View& rows, const std::vector<int64_t>& counts,
                        bool in_powers_of_two, const std::vector<Tensor*>& codes,
                        const std::vector<Tensor*>& scales) {
  int64_t first = 0;
  for (size_t i = 0; i < counts.size(); first += counts[i++]) {
    require(counts[i] >= 0 && first + counts[i] <= rows.shape[0],
            "tokens_per_expert does not fit the ", rows.shape[0], " tokens");
    quantize(call, rows.slice(0, first, counts[i]).transpose(0, 1), {1, 0, in_powers_of_two},
             codes.at(i), scales.at(i), true);
  }
}

void FusedTransposeSplitQuant(Call& call, const Tensor& x, const OptionalTensor& input_scales,
                              const std::vector<int64_t>& counts, bool in_powers_of_two,
                              std::vector<Tensor*> codes, std::vector<Tensor*> scales) {
  const View rows = input_scales
                        ? dequantized(call, view(x), view(*input_scales), 1, DType::kFloat32)
                        : as_rows(view(x));
  split_and_quantize(call, rows, counts, in_powers_of_two, codes, scales);
}

void FusedTransposeWlchSplitQuant(Call& call, const Tensor& x, const std::vector<int64_t>& counts,
                                  bool in_powers_of_two, std::vector<Tensor*> codes,
                                  std::vector<Tensor*> scales) {
  require(x.dims().size() == 4, "x must be [ranks, experts of a rank, capacity, width], but is ",
          shape_of(x));
  split_and_quantize(call, as_rows(densified(call, view(x).transpose(0, 1))), counts,
                     in_powers_of_two, codes, scales);
}

void FusedWeightedSwigluActQuant(Call& call, const Tensor& x, const OptionalTensor& weights,
                                 bool in_powers_of_two, Tensor* codes, Tensor* scales) {
  const View rows = as_rows(view(x)),
             gated = call.scratch(DType::kFloat32, rows.shape.with(1, rows.shape[1] / 2));
  ops::weighted_swiglu(
      call, rows, weights ? OptionalView(view(*weights).reshape({rows.shape[0], 1})) : std::nullopt,
      gated);
  quantize(call, gated, {1, 0, in_powers_of_two}, codes, scales);
}

void Fp8HalfGemm(Call& call, const Tensor& x, const Tensor& y, const OptionalTensor& bias,
                 bool x_is_transposed, bool y_is_transposed, float factor, const std::string& dtype,
                 const std::string& activation, Tensor* out) {
  const auto matrices = [](const Tensor& tensor, bool is_transposed) {
    const View all = view(tensor);
    require(all.rank() >= 2, "a factor must be a matrix, but is ", all.shape);
    const View stack = all.reshape(join({all.shape.range(0, all.rank() - 2).product()},
                                        all.shape.range(all.rank() - 2, all.rank())));
    return is_transposed ? stack.transpose(1, 2) : stack;
  };
  const View a = matrices(x, x_is_transposed), b = matrices(y, y_is_transposed);
  require(a.shape[2] == b.shape[1], "cannot multiply ", a.shape, " by ", b.shape);
  require(activation.empty() || activation == "identity" || activation == "relu" ||
              activation == "gelu",
          "act must be identity, relu or gelu, but is '", activation, "'");
  const View result = call.allocate(out, shape_of(*out), dtype_called(dtype, DType::kFloat16));
  ops::float8_product(
      call, a, b, factor,
      bias ? OptionalView(converted(call, view(*bias), result.dtype)) : std::nullopt,
      result.reshape(join(broadcast_shapes({a.shape[0]}, {b.shape[0]}), {a.shape[1], b.shape[2]})));
  if (activation == "relu") ops::relu(call, result, result);
  if (activation == "gelu") ops::gelu(call, result, true, result);
}

// In cuBLAS's terms: out = b a', and the scales of single rows are transposed.
void Fp8GemmBlockwise(Call& call, const Tensor& a, const Tensor& a_scales, const Tensor& b,
                      const Tensor& b_scales, const Tensor& so_far, const Tensor& bias,
                      const Tensor& /*pre_gelu*/, const Tensor& /*workspace*/, bool a_is_transposed,
                      bool b_is_transposed, bool /*grad*/, bool accumulates,
                      bool /*use_split_accumulator*/, int /*math_sm_count*/, bool a_by_rows,
                      bool b_by_rows, Tensor* out, Tensor*, Tensor*) {
  refuse_if(!a_is_transposed || b_is_transposed || (bias.initialized() && bias.numel() > 0),
            "a bias, or another transposition,");
  const auto values = [&](const Tensor& codes, const Tensor& scales, bool by_rows) {
    const View table = as_rows(view(scales));
    if (!by_rows) return dequantized(call, view(codes), table, kSquare);
    const int64_t rows = std::min(table.shape[1], codes.dims()[0]);  // less any padding
    return dequantized(call, view(codes), table.transpose(0, 1).slice(0, 0, rows), 1);
  };
  const View result = view(out->ShareDataWith(so_far));
  const View sums =
      result.dtype == DType::kFloat16 ? converted(call, result, DType::kFloat32) : result;
  gemm(call, values(b, b_scales, b_by_rows), values(a, a_scales, a_by_rows).transpose(0, 1), sums,
       {std::nullopt, accumulates});
  if (sums.data != result.data) copy(call, sums, result);
}

void gives_codes_and_scales(phi::Kernel* kernel, int first = 0) {
  outputs_are(kernel, phi::DataType::FLOAT8_E4M3FN, {first});
  outputs_are(kernel, phi::DataType::FLOAT32, {first + 1});
}

constexpr DTypeSet kQuantizable{kHalves, DType::kFloat32},
    kFloat8{DType::kFloat8E4M3, DType::kFloat8E5M2};

}  // namespace
}  // namespace nvgpu

NVGPU_UNDECLARED_KERNEL(fp8_quant_blockwise, Fp8QuantBlockwise, kQuantizable) {
  gives_codes_and_scales(kernel), gives_codes_and_scales(kernel, 2);
}
NVGPU_UNDECLARED_KERNEL(fused_act_dequant, FusedActDequant, DType::kFloat8E4M3) {
  outputs_are(kernel, phi::DataType::BFLOAT16, {0});
}
NVGPU_UNDECLARED_KERNEL(fused_stack_quant, FusedStackQuant<false>, kQuantizable) {
  gives_codes_and_scales(kernel);
}
NVGPU_UNDECLARED_KERNEL(fused_stack_transpose_quant, FusedStackQuant<true>, kQuantizable) {
  gives_codes_and_scales(kernel);
}
NVGPU_UNDECLARED_KERNEL(fused_transpose_split_quant, FusedTransposeSplitQuant, kQuantizable,
                        DType::kFloat8E4M3) {
  gives_codes_and_scales(kernel);
}
NVGPU_UNDECLARED_KERNEL(fused_transpose_wlch_split_quant, FusedTransposeWlchSplitQuant,
                        kQuantizable) {
  gives_codes_and_scales(kernel);
}
NVGPU_UNDECLARED_KERNEL(fused_weighted_swiglu_act_quant, FusedWeightedSwigluActQuant,
                        DType::kBFloat16, DType::kFloat32) {
  gives_codes_and_scales(kernel);
}
NVGPU_UNDECLARED_KERNEL(fp8_fp8_half_gemm_fused, Fp8HalfGemm, kFloat8) {
  output_dtype_varies(kernel);
}
NVGPU_UNDECLARED_KERNEL(fp8_gemm_blockwise, Fp8GemmBlockwise, kQuantizable, kFloat8,
                        DType::kUInt8) {
  for (const int unused : {5, 6, 7}) input_stays_put(kernel, unused);
  for (const int output : {0, 1, 2}) output_dtype_varies(kernel, output);
}
