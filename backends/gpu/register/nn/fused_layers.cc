#include "backends/gpu/register/quantized/activations.h"
#include "backends/gpu/register/undeclared.h"
#include "headers/math/arithmetic_kernel.h"
#include "headers/nn/activation_kernel.h"
#include "headers/nn/fused_layers_kernel.h"
#include "headers/nn/rectifier_kernel.h"
#include "kernels/libraries/gemm.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/indexing.h"
#include "kernels/primitives/sum_to.h"

namespace nvgpu {
namespace {

Activation activation_named(const std::string& name) {
  if (name == "relu") return Activation::kRelu;
  if (name == "gelu") return Activation::kGelu;
  if (name == "geglu") return Activation::kGeglu;
  require(name == "swiglu", "act_method must be relu, gelu, geglu or swiglu, but is '", name, "'");
  return Activation::kSwiglu;
}

void FusedBiasAct(Call& call, const Tensor& x, const OptionalTensor& bias,
                  const OptionalTensor& input_scales, const OptionalTensor& shift,
                  const OptionalTensor& smooth, const std::string& name, const std::string& dtype,
                  float scale, int rounding, float largest, float least, Tensor* out) {
  const Activation activation = activation_named(name);
  const View input =
      dequantized_input(call, view(x), input_scales, dtype_called(dtype, DType::kFloat32));
  const int64_t width = as_rows(input).shape[1] / (activation >= Activation::kGeglu ? 2 : 1);
  const QuantizedOutput result(call, out, input.shape.with(input.rank() - 1, width), input.dtype,
                               {scale, rounding != 0, largest, least, view(shift), view(smooth)});
  ops::bias_activation(call, input, view(bias), activation, result.target);
  result.finish();
}

// It adds into the gradients that it is given, as a CUDA build's does.
void FusedLinearParamGradAdd(Call& call, const Tensor& x, const Tensor& dout,
                             const OptionalTensor& dweight, const OptionalTensor& dbias,
                             bool is_wide, bool has_bias, Tensor* dweight_out, Tensor* dbias_out) {
  const View input = as_rows(view(x)), incoming = as_rows(view(dout));
  const DType dtype = is_wide ? compute_dtype(incoming.dtype) : incoming.dtype;
  const auto target = [&](const OptionalTensor& so_far, Tensor* out, const Dims& shape) {
    if (!so_far) return call.allocate(out, shape, dtype);
    require(so_far->dtype() == paddle_dtype(dtype) && so_far->numel() == shape.product(),
            "a gradient must be ", dtype, " ", shape, ", but is ", dtype_of(so_far->dtype()), " ",
            shape_of(*so_far));
    return view(out->ShareDataWith(*so_far)).reshape(shape);
  };
  if (dweight_out) {
    gemm(call, input.transpose(0, 1), incoming,
         target(dweight, dweight_out, {input.shape[1], incoming.shape[1]}),
         {std::nullopt, !!dweight});
  }
  if (!has_bias || !dbias_out) return;
  const View total = target(dbias, dbias_out, {incoming.shape[1]}),
             sums = dbias ? call.scratch(dtype, total.shape) : total;
  sum_to(call, incoming, sums);
  if (dbias) ops::add(call, total, sums, total);
}

// Its gelu is the one with tanh, as cuBLASLt's is.
struct Epilogue {
  bool x_is_transposed, y_is_transposed;
  std::string activation;

  View left(const View& x) const {
    return x_is_transposed
               ? x.reshape({x.shape[0], x.shape.range(1, x.rank()).product()}).transpose(0, 1)
               : as_rows(x);
  }
  View right(const View& y) const { return y_is_transposed ? y.transpose(0, 1) : y; }
  bool is(const char* name) const { return activation.rfind(name, 0) == 0; }
};

void FusedGemmEpilogue(Call& call, const Tensor& x, const Tensor& y, const Tensor& bias,
                       bool x_is_transposed, bool y_is_transposed, const std::string& activation,
                       Tensor* out, Tensor* reserve) {
  const Epilogue how{x_is_transposed, y_is_transposed, activation};
  require(how.is("none") || how.is("relu") || how.is("gelu"),
          "activation must be none, relu or gelu, but is '", activation, "'");
  const View result = call.allocate(out);
  const View product =
      reserve && !how.is("none") ? call.allocate(reserve, result.shape, result.dtype) : result;
  gemm(call, how.left(view(x)), how.right(view(y)), as_rows(product), {view(bias)});
  if (how.is("relu")) ops::relu(call, product, result);
  if (how.is("gelu")) ops::gelu(call, product, true, result);
}

void FusedGemmEpilogueGrad(Call& call, const Tensor& x, const Tensor& y,
                           const OptionalTensor& reserve, const Tensor& dout, bool x_is_transposed,
                           bool y_is_transposed, const std::string& activation, Tensor* dx,
                           Tensor* dy, Tensor* dbias) {
  const Epilogue how{x_is_transposed, y_is_transposed, activation};
  View slopes = as_rows(view(dout));
  if (!how.is("none")) {
    require(reserve && reserve->numel() == dout.numel(),
            "reserve_space is not the one that the forward pass gave");
    const View product = view(*reserve).reshape(slopes.shape),
               incoming = std::exchange(slopes, call.scratch(slopes.dtype, slopes.shape));
    how.is("relu") ? ops::relu_grad(call, product, incoming, slopes)
                   : ops::gelu_grad(call, product, incoming, true, slopes);
  }
  if (dx)
    gemm(call, slopes, how.right(view(y)).transpose(0, 1),
         how.left(call.allocate(dx, shape_of(x))));
  if (dy)
    gemm(call, how.left(view(x)).transpose(0, 1), slopes,
         how.right(call.allocate(dy, shape_of(y))));
  if (dbias) sum_to(call, slopes, call.allocate(dbias, {slopes.shape[1]}));
}

void CrossEntropyGradWithDowncast(Call& call, const Tensor& labels, const Tensor& softmax,
                                  const Tensor& dloss, Tensor* out) {
  const View rows = as_rows(view(softmax));
  require(labels.numel() == rows.shape[0] && dloss.numel() == rows.shape[0], "label of shape ",
          shape_of(labels), " and loss_grad of shape ", shape_of(dloss),
          " do not fit softmax of shape ", shape_of(softmax));
  ops::cross_entropy_slopes(call, rows, view(labels).reshape({rows.shape[0], 1}),
                            view(dloss).reshape({rows.shape[0], 1}),
                            as_rows(call.allocate(out, shape_of(softmax), DType::kBFloat16)));
}

void EmbeddingGradAddTo(Call& call, const Tensor& ids, const Tensor& so_far, const Tensor& dout,
                        Tensor* out) {
  const View table = view(so_far), rows = as_rows(view(dout));
  require(table.rank() == 2 && rows.shape == Dims{ids.numel(), table.shape[1]},
          "out_grad of shape ", shape_of(dout), " does not fit ", ids.numel(),
          " tokens and a table of shape ", table.shape);
  scatter(call, table, 0, view(ids).reshape({ids.numel(), 1}), converted(call, rows, table.dtype),
          ScatterMode::kAdd, call.allocate(out, table.shape), Negatives::kRefuse);
}

void FusedSwigluWeightedBwd(Call& call, const Tensor& x, const Tensor& dout, const Tensor& weights,
                            Tensor* dx, Tensor* dweights, Tensor* out) {
  const View input = as_rows(view(x)), incoming = as_rows(view(dout));
  require(weights.numel() == input.shape[0] &&
              incoming.shape == input.shape.with(1, input.shape[1] / 2),
          "do2_s of shape ", shape_of(dout), " and unzipped_probs of shape ", shape_of(weights),
          " do not fit o1 of shape ", shape_of(x));
  const View factors = converted(call, view(weights), DType::kFloat32).reshape({input.shape[0], 1});
  ops::weighted_swiglu_grad(
      call, input, factors, incoming, as_rows(call.allocate(dx, shape_of(x))),
      call.allocate(dweights, shape_of(*dweights), DType::kFloat32).reshape(factors.shape));
  ops::weighted_swiglu(call, input, factors, as_rows(call.allocate(out, shape_of(dout))));
}

}  // namespace
}  // namespace nvgpu

NVGPU_UNDECLARED_KERNEL(fused_bias_act, FusedBiasAct, kHalves, DType::kFloat32, DType::kInt32) {
  output_dtype_varies(kernel);
}
NVGPU_UNDECLARED_KERNEL(fused_linear_param_grad_add, FusedLinearParamGradAdd, kFloats) {
  for (const int output : {0, 1}) output_dtype_varies(kernel, output);
}
NVGPU_UNDECLARED_KERNEL(fused_gemm_epilogue, FusedGemmEpilogue, kFloats) {}
NVGPU_UNDECLARED_KERNEL(fused_gemm_epilogue_grad, FusedGemmEpilogueGrad, kFloats) {}
NVGPU_UNDECLARED_KERNEL(cross_entropy_with_softmax_bwd_w_downcast, CrossEntropyGradWithDowncast,
                        DType::kFloat32) {
  outputs_are(kernel, phi::DataType::BFLOAT16, {0});
}
NVGPU_UNDECLARED_KERNEL(embedding_grad_add_to, EmbeddingGradAddTo, kFloats) {}
NVGPU_UNDECLARED_KERNEL(fused_swiglu_weighted_bwd, FusedSwigluWeightedBwd, DType::kBFloat16) {
  outputs_are(kernel, phi::DataType::FLOAT32, {1});
}
