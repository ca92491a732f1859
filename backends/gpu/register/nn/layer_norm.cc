#include "backends/gpu/register/nn/normalization.h"
#include "backends/gpu/register/quantized/activations.h"
#include "headers/math/arithmetic_kernel.h"
#include "headers/nn/layer_norm_kernel.h"
#include "headers/tensor/copy_kernel.h"
#include "kernels/primitives/copy.h"
#include "paddle/phi/kernels/fused_layernorm_kernel.h"
#include "paddle/phi/kernels/layer_norm_grad_kernel.h"
#include "paddle/phi/kernels/layer_norm_kernel.h"
#include "paddle/phi/kernels/rms_norm_grad_kernel.h"
#include "paddle/phi/kernels/rms_norm_kernel.h"

// Paddle declares these only in CUDA sources.
namespace phi {

using fusion::FusedLayerNormKernel;

template <class T, class Context>
void RmsNormKernel(const Context&, const DenseTensor& x, const paddle::optional<DenseTensor>& scale,
                   const std::vector<int64_t>& normalized_shape, double epsilon, DenseTensor* out,
                   DenseTensor* inverse_rms);
template <class T, class Context>
void RmsNormGradKernel(const Context&, const DenseTensor& x,
                       const paddle::optional<DenseTensor>& scale, const DenseTensor& inverse_rms,
                       const DenseTensor& dout, const std::vector<int64_t>& normalized_shape,
                       double epsilon, DenseTensor* dx, DenseTensor* dscale);
template <class T, class Context>
void LastAxisRmsNormKernel(const Context&, const DenseTensor& x, const DenseTensor& scale,
                           float epsilon, DenseTensor* out, DenseTensor* inverse_rms);
template <class T, class Context>
void LastAxisRmsNormGradKernel(const Context&, const DenseTensor& x, const DenseTensor& scale,
                               const DenseTensor& inverse_rms, const DenseTensor& dout,
                               float epsilon, DenseTensor* dx, DenseTensor* dscale);
template <class T, class Context>
void LastAxisLayerNormKernel(const Context&, const DenseTensor& x, const DenseTensor& scale,
                             const DenseTensor& bias, float epsilon, DenseTensor* out,
                             DenseTensor* mean, DenseTensor* inverse_deviation);
template <class T, class Context>
void LastAxisLayerNormGradKernel(const Context&, const DenseTensor& x, const DenseTensor& scale,
                                 const DenseTensor& mean, const DenseTensor& inverse_deviation,
                                 const DenseTensor& dout, float epsilon, DenseTensor* dx,
                                 DenseTensor* dscale, DenseTensor* dbias);

}  // namespace phi

namespace nvgpu {
namespace {

// Sees tensors of x's shape as matrices, whose rows span the axes from `first_axis` on.
class Rows {
 public:
  Rows(const Tensor& x, int first_axis) {
    const Dims shape = shape_of(x);
    require(first_axis >= 0 && first_axis < shape.size(), "cannot normalise shape ", shape,
            " from axis ", first_axis);
    leading_ = shape.range(0, first_axis);
    matrix_ = {leading_.product(), shape.range(first_axis, shape.size()).product()};
  }

  View operator()(const View& view) const { return view.reshape(matrix_); }
  OptionalView operator()(const OptionalView& view) const {
    return view ? OptionalView((*this)(*view)) : std::nullopt;
  }

  // Paddle gives some ops' statistics the leading axes, and flattens those of others.
  View statistic(Call& call, Tensor* out, const View& x) const {
    const bool inferred = out && out->numel() == matrix_[0];
    return allocate_statistic(call, out, x, inferred ? shape_of(*out) : leading_);
  }

 private:
  Dims leading_, matrix_;
};

void LayerNorm(Call& call, const Tensor& x, const OptionalTensor& scale, const OptionalTensor& bias,
               float epsilon, int first_axis, Tensor* out, Tensor* mean, Tensor* variance) {
  const Rows rows(x, first_axis);
  const View input = rows(view(x));
  ops::layer_norm(
      call, input, view(scale), view(bias), epsilon,
      {rows.statistic(call, mean, input), rows.statistic(call, variance, input), Spread::kVariance},
      rows(call.allocate(out)));
}

void LayerNormGrad(Call& call, const Tensor& x, const OptionalTensor& scale,
                   const OptionalTensor& bias, const Tensor& mean, const Tensor& variance,
                   const Tensor& dout, float epsilon, int first_axis, Tensor* dx, Tensor* dscale,
                   Tensor* dbias) {
  const Rows rows(x, first_axis);
  ops::layer_norm_grad(call, rows(view(x)), view(scale), rows(view(dout)), epsilon,
                       {view(mean), view(variance), Spread::kVariance},
                       rows(call.allocate_if_wanted(dx)),
                       allocate_gradient(call, dscale, scale.get_ptr()),
                       allocate_gradient(call, dbias, bias.get_ptr()));
}

Rows rows_of_shape(const Tensor& x, const Dims& row_shape) {
  const Dims shape = shape_of(x);
  const int first_axis = shape.size() - row_shape.size();
  require(first_axis >= 0 && shape.range(first_axis, shape.size()) == row_shape, "shape ", shape,
          " does not end in ", row_shape);
  return {x, first_axis};
}

void RmsNorm(Call& call, const Tensor& x, const OptionalTensor& scale,
             const std::vector<int64_t>& row_shape, double epsilon, Tensor* out,
             Tensor* inverse_rms) {
  const Rows rows = rows_of_shape(x, dims(row_shape));
  const View input = rows(view(x));
  ops::layer_norm(call, input, view(scale), {}, epsilon,
                  {{}, rows.statistic(call, inverse_rms, input)}, rows(call.allocate(out)));
}

void RmsNormGrad(Call& call, const Tensor& x, const OptionalTensor& scale,
                 const Tensor& inverse_rms, const Tensor& dout,
                 const std::vector<int64_t>& row_shape, double epsilon, Tensor* dx,
                 Tensor* dscale) {
  const Rows rows = rows_of_shape(x, dims(row_shape));
  ops::layer_norm_grad(call, rows(view(x)), view(scale), rows(view(dout)), epsilon,
                       {{}, view(inverse_rms)}, rows(allocate_gradient(call, dx, &x)),
                       allocate_gradient(call, dscale, scale.get_ptr()), {});
}

void LastAxisRmsNorm(Call& call, const Tensor& x, const Tensor& scale, float epsilon, Tensor* out,
                     Tensor* inverse_rms) {
  RmsNorm(call, x, scale, {scale.numel()}, epsilon, out, inverse_rms);
}

void LastAxisRmsNormGrad(Call& call, const Tensor& x, const Tensor& scale,
                         const Tensor& inverse_rms, const Tensor& dout, float epsilon, Tensor* dx,
                         Tensor* dscale) {
  RmsNormGrad(call, x, scale, inverse_rms, dout, {scale.numel()}, epsilon, dx, dscale);
}

void LastAxisLayerNorm(Call& call, const Tensor& x, const Tensor& scale, const Tensor& bias,
                       float epsilon, Tensor* out, Tensor* mean, Tensor* inverse_deviation) {
  const Rows rows = rows_of_shape(x, {scale.numel()});
  const View input = rows(view(x));
  ops::layer_norm(
      call, input, view(scale), view(bias), epsilon,
      {rows.statistic(call, mean, input), rows.statistic(call, inverse_deviation, input)},
      rows(call.allocate(out)));
}

void LastAxisLayerNormGrad(Call& call, const Tensor& x, const Tensor& scale, const Tensor& mean,
                           const Tensor& inverse_deviation, const Tensor& dout, float epsilon,
                           Tensor* dx, Tensor* dscale, Tensor* dbias) {
  const Rows rows = rows_of_shape(x, {scale.numel()});
  ops::layer_norm_grad(call, rows(view(x)), view(scale), rows(view(dout)), epsilon,
                       {view(mean), view(inverse_deviation)}, rows(allocate_gradient(call, dx, &x)),
                       allocate_gradient(call, dscale, &scale),
                       allocate_gradient(call, dbias, &scale));
}

// What Paddle's fused norms normalise: x + bias + residual * factor, or x if there is no residual.
View with_residual(Call& call, const Rows& rows, const Tensor& x, const OptionalTensor& bias,
                   const OptionalTensor& residual, float factor, Tensor* sum) {
  const View input = rows(view(x));
  if (!residual) return input;
  const View total = sum ? rows(call.allocate(sum, shape_of(x), input.dtype))
                         : call.scratch(input.dtype, input.shape);
  View added = rows(view(*residual));
  if (factor != 1) {
    ops::multiply(call, added, constant(call, factor, input.dtype), total);
    added = total;
  }
  ops::add(call, input, added, total);
  if (bias) ops::add(call, total, view(*bias).flatten(), total);
  return total;
}

void RmsNormQuant(Call& call, const Tensor& x, const OptionalTensor& bias,
                  const OptionalTensor& residual, const Tensor& scale,
                  const OptionalTensor& norm_bias, float epsilon, int first_axis, float quant_scale,
                  int rounding, float largest, float least, Tensor* out, Tensor* residual_out,
                  Tensor* inverse_rms) {
  const Rows rows(x, first_axis);
  const View input = with_residual(call, rows, x, bias, residual, 1, residual_out);
  const QuantizedOutput result(call, out, shape_of(x), input.dtype,
                               {quant_scale, rounding != 0, largest, least});
  ops::layer_norm(call, input, view(scale), view(norm_bias), epsilon,
                  {{}, rows.statistic(call, inverse_rms, input)}, rows(result.target));
  result.finish();
}

void RmsNormQuantGrad(Call& call, const Tensor& x, const OptionalTensor& bias,
                      const OptionalTensor& residual, const Tensor& scale,
                      const OptionalTensor& norm_bias, const Tensor& inverse_rms,
                      const Tensor& dout, float epsilon, int first_axis, float /*quant_scale*/,
                      Tensor* dx, Tensor* dscale, Tensor* dnorm_bias) {
  // Paddle passes no gradient for the sum and takes none for the residual, so any would be wrong.
  if (residual || bias) fail(ErrorKind::kUnsupported, "there is no gradient with a residual");
  const Rows rows(x, first_axis);
  ops::layer_norm_grad(call, rows(view(x)), view(scale), rows(view(dout)), epsilon,
                       {{}, view(inverse_rms)}, rows(allocate_gradient(call, dx, &x)),
                       allocate_gradient(call, dscale, &scale),
                       allocate_gradient(call, dnorm_bias, norm_bias.get_ptr()));
}

void FusedLayerNorm(Call& call, const Tensor& x, const OptionalTensor& bias,
                    const OptionalTensor& residual, const OptionalTensor& scale,
                    const OptionalTensor& norm_bias, float epsilon, float residual_factor,
                    int first_axis, float quant_scale, int rounding, float largest, float least,
                    Tensor* out, Tensor* residual_out, Tensor* mean, Tensor* variance) {
  const Rows rows(x, first_axis);
  const View input = with_residual(call, rows, x, bias, residual, residual_factor, residual_out);
  // Without parameters Paddle's op never quantises, and with a residual it then only adds.
  const bool has_parameters = scale || norm_bias;
  const QuantizedOutput output(call, out, shape_of(x), input.dtype,
                               {has_parameters ? quant_scale : 0, rounding != 0, largest, least});
  const View result = rows(output.target);
  if (residual && !has_parameters) return ops::assign(call, input, result);
  ops::layer_norm(
      call, input, view(scale), view(norm_bias), epsilon,
      {rows.statistic(call, mean, input), rows.statistic(call, variance, input), Spread::kVariance},
      result);
  output.finish();
}

void may_quantize(phi::Kernel* kernel) {
  output_dtype_varies(kernel), later_output_dtypes_vary(kernel);
}

}  // namespace
}  // namespace nvgpu

#define NVGPU_NORM_KERNEL(name, Function) \
  NVGPU_KERNEL(name, Function, kFloats) { nvgpu::later_output_dtypes_vary(kernel); }

NVGPU_NORM_KERNEL(layer_norm, LayerNorm)
NVGPU_NORM_KERNEL(layer_norm_grad, LayerNormGrad)
NVGPU_NORM_KERNEL(fast_ln, LastAxisLayerNorm)
NVGPU_NORM_KERNEL(fast_ln_grad, LastAxisLayerNormGrad)
NVGPU_NORM_KERNEL(rms_norm, RmsNorm)
NVGPU_NORM_KERNEL(rms_norm_grad, RmsNormGrad)
NVGPU_NORM_KERNEL(fast_rms_norm, LastAxisRmsNorm)
NVGPU_NORM_KERNEL(fast_rms_norm_grad, LastAxisRmsNormGrad)
NVGPU_NORM_KERNEL(fused_rms_norm_ext, LastAxisRmsNorm)
NVGPU_NORM_KERNEL(fused_rms_norm_ext_grad, LastAxisRmsNormGrad)
NVGPU_NORM_KERNEL(fused_rms_norm_quant_grad, RmsNormQuantGrad)
NVGPU_KERNEL(fused_rms_norm_quant, RmsNormQuant, kFloats) { may_quantize(kernel); }
NVGPU_KERNEL(fused_bias_residual_layernorm, FusedLayerNorm, kFloats) { may_quantize(kernel); }
