#include "backends/gpu/register/undeclared.h"
#include "headers/math/arithmetic_kernel.h"
#include "headers/quantized/weights_kernel.h"
#include "kernels/device/sizes.h"
#include "kernels/libraries/gemm.h"
#include "kernels/primitives/base/architecture.h"
#include "kernels/primitives/copy.h"
#include "paddle/phi/kernels/llm_int8_linear_kernel.h"
#include "paddle/phi/kernels/weight_dequantize_kernel.h"
#include "paddle/phi/kernels/weight_only_linear_grad_kernel.h"
#include "paddle/phi/kernels/weight_only_linear_kernel.h"
#include "paddle/phi/kernels/weight_quantize_kernel.h"

namespace nvgpu {
namespace {

// Its tensors are left to the caller.
QuantizedWeights format_of(const std::string& algorithm, int architecture, int group_size,
                           int64_t inputs, int64_t outputs) {
  const bool is_plain = algorithm == "llm.int8", is_narrow = algorithm == "weight_only_int4";
  if (!is_plain && !is_narrow && algorithm != "weight_only_int8") {
    fail(ErrorKind::kUnsupported, "the format '", algorithm,
         "' is not supported: only weight_only_int8, weight_only_int4 and llm.int8 are");
  }
  require(group_size == -1 || group_size == 64 || group_size == 128,
          "group_size must be -1, 64 or 128, but is ", group_size);
  const WeightOrder order = is_plain                 ? WeightOrder::kPlain
                            : architecture < kTuring ? WeightOrder::kVolta
                                                     : WeightOrder::kInterleaved;
  return {{},
          {},
          inputs,
          outputs,
          is_narrow ? 4 : 8,
          order,
          group_size < 0 ? std::max<int64_t>(inputs, 1) : group_size};
}

Dims scales_shape(const QuantizedWeights& weights) {
  return {std::max<int64_t>(ceil_div(weights.inputs, weights.group_size), 1), weights.outputs};
}

QuantizedWeights stored(const Tensor& codes, const Tensor& scales, const std::string& algorithm,
                        int architecture, int group_size) {
  require(
      codes.dtype() == phi::DataType::INT8 && codes.dims().size() == 2 && scales.dims().size() > 0,
      "the weight must be a matrix of int8, but is ", dtype_of(codes.dtype()), " ",
      shape_of(codes));
  QuantizedWeights weights =
      format_of(algorithm, architecture, group_size, codes.dims()[1], shape_of(scales).back());
  require(codes.numel() * 8 == weights.inputs * weights.outputs * weights.bits &&
              scales.numel() == scales_shape(weights).product(),
          "a weight of shape ", shape_of(codes), " and scales of shape ", shape_of(scales),
          " are not those of ", algorithm, " with group_size ", group_size);
  weights.codes = view(codes), weights.scales = view(scales).reshape(scales_shape(weights));
  return weights;
}

void WeightQuantize(Call& call, const Tensor& x, const std::string& algorithm, int32_t architecture,
                    int32_t group_size, Tensor* codes, Tensor* scales) {
  const View matrix = view(x);
  QuantizedWeights weights =
      format_of(algorithm, architecture, group_size, matrix.shape[0], matrix.shape[1]);
  const DType scale_dtype = weights.order == WeightOrder::kPlain ? DType::kFloat32 : matrix.dtype;
  weights.codes =
      call.allocate(codes, {weights.outputs * weights.bits / 8, weights.inputs}, DType::kInt8);
  weights.scales =
      call.allocate(scales, group_size < 0 ? Dims{weights.outputs} : scales_shape(weights),
                    scale_dtype)
          .reshape(scales_shape(weights));
  ops::quantize_weights(call, matrix, weights);
}

void WeightDequantize(Call& call, const Tensor& codes, const Tensor& scales,
                      const std::string& algorithm, int32_t group_size, Tensor* out) {
  const QuantizedWeights weights =
      stored(codes, scales, algorithm, architecture_of(call.device), group_size);
  const View matrix = ops::dequantized_weights(call, weights, weights.scales.dtype);
  copy(call, matrix, call.allocate(out, matrix.shape, matrix.dtype));
}

void linear(Call& call, const Tensor& x, const View& rows, const QuantizedWeights& weights,
            const OptionalTensor& bias, Tensor* out) {
  require(rows.shape[1] == weights.inputs && (!bias || bias->numel() == weights.outputs),
          "x of shape ", shape_of(x), " and the bias do not fit ", weights.inputs, " inputs and ",
          weights.outputs, " outputs");
  const View result =
      call.allocate(out, shape_of(x).with(x.dims().size() - 1, weights.outputs), rows.dtype);
  ops::weight_only_linear(
      call, rows, weights,
      bias ? OptionalView(converted(call, view(*bias).flatten(), rows.dtype)) : std::nullopt,
      as_rows(result));
}

void WeightOnlyLinear(Call& call, const Tensor& x, const Tensor& codes, const OptionalTensor& bias,
                      const Tensor& scales, const std::string& dtype, int32_t architecture,
                      int32_t group_size, Tensor* out) {
  linear(call, x, as_rows(view(x)),
         stored(codes, scales, "weight_only_" + dtype, architecture, group_size), bias, out);
}

void WeightOnlyLinearGrad(Call& call, const Tensor& x, const Tensor& codes,
                          const OptionalTensor& /*bias*/, const Tensor& scales, const Tensor& dout,
                          const std::string& dtype, int32_t architecture, int32_t group_size,
                          Tensor* dx) {
  const View incoming = as_rows(view(dout));
  const View matrix = ops::dequantized_weights(
      call, stored(codes, scales, "weight_only_" + dtype, architecture, group_size),
      incoming.dtype);
  gemm(call, incoming, matrix.transpose(0, 1),
       as_rows(call.allocate(dx, shape_of(x), incoming.dtype)));
}

void LLMInt8Linear(Call& call, const Tensor& x, const Tensor& codes, const OptionalTensor& bias,
                   const Tensor& scales, float threshold, Tensor* out) {
  linear(call, x, ops::rounded_but_for_outliers(call, as_rows(view(x)), threshold),
         stored(codes, scales, "llm.int8", 0, -1), bias, out);
}

void ApplyPerChannelScale(Call& call, const Tensor& x, const Tensor& scales, Tensor* out) {
  ops::multiply(call, view(x), view(scales), call.allocate(out));
}

constexpr DTypeSet kQuantizable{kHalves, DType::kFloat32};

}  // namespace
}  // namespace nvgpu

NVGPU_KERNEL(weight_quantize, WeightQuantize, kQuantizable) {
  outputs_are(kernel, phi::DataType::INT8, {0});
  output_dtype_varies(kernel, 1);
}
NVGPU_KERNEL(weight_dequantize, WeightDequantize, kQuantizable) {}
NVGPU_KERNEL(weight_only_linear, WeightOnlyLinear, kQuantizable) {}
NVGPU_KERNEL(weight_only_linear_grad, WeightOnlyLinearGrad, kQuantizable) {
  input_stays_put(kernel, 0);
}
NVGPU_KERNEL(llm_int8_linear, LLMInt8Linear, kQuantizable) {}
NVGPU_UNDECLARED_KERNEL(apply_per_channel_scale, ApplyPerChannelScale, kQuantizable) {}
