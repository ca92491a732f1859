// The two halves of a ResNet unit, as a CUDA build's `fuse_resunit` pass writes them into a
// training graph. The channels come last.

#include "backends/gpu/register/nn/conv/layer.h"
#include "backends/gpu/register/nn/normalization.h"
#include "backends/gpu/register/undeclared.h"
#include "headers/math/arithmetic_kernel.h"
#include "headers/nn/channel_norm_kernel.h"
#include "headers/nn/rectifier_kernel.h"
#include "kernels/primitives/copy.h"

namespace nvgpu {
namespace {

using Ints = std::vector<int>;

// relu(x * scale + bias), rounded once.
View scaled_and_rectified(Call& call, const View& x, const Tensor& scale, const Tensor& bias) {
  const View wide = call.scratch(DType::kFloat32, x.shape);
  copy(call, x, wide);
  ops::multiply(call, wide, converted(call, view(scale), wide.dtype), wide);
  ops::add(call, wide, converted(call, view(bias), wide.dtype), wide);
  ops::relu(call, wide, wide);
  return converted(call, wide, x.dtype);
}

// It gives the convolution's result unnormalised, with the scale and bias that would normalise it.
void FusedScaleBiasReluConvBn(Call& call, const Tensor& x, const Tensor& filter,
                              const OptionalTensor& scale, const OptionalTensor& bias,
                              const Tensor& norm_scale, const Tensor& norm_bias, const Tensor& mean,
                              const Tensor& variance, const Ints& paddings, const Ints& dilations,
                              const Ints& strides, const std::string& algorithm, int groups,
                              const std::string& data_format, float momentum, float epsilon,
                              bool has_prologue, bool, int64_t, Tensor* out, Tensor* mean_out,
                              Tensor* variance_out, Tensor* saved_mean, Tensor* saved_spread,
                              Tensor* next_scale, Tensor* next_bias) {
  require(!has_prologue || (scale && bias), "fuse_prologue needs scale and bias");
  const ConvLayer layer(x, view(filter), strides, paddings, algorithm, groups, dilations,
                        data_format);
  const View input = has_prologue ? scaled_and_rectified(call, view(x), *scale, *bias) : view(x);
  const View result = layer.format(call.allocate(out, shape_of(*out), layer.x.dtype));
  ops::conv(call, layer.format(input), layer.weight, layer.how, result);

  const Dims channels{result.shape[1]};
  const auto statistic = [&](Tensor* each) {
    return allocate_statistic(call, each, result, channels);
  };
  const RunningStatistics running{statistic(mean_out), statistic(variance_out), momentum, false};
  copy(call, view(mean), running.mean), copy(call, view(variance), running.variance);
  const SavedStatistics saved{statistic(saved_mean), statistic(saved_spread),
                              Spread::kInverseDeviation};
  ops::channel_norm(call, result, {channels[0], false, epsilon, {}, {}}, running, saved, {});

  const View factor = statistic(nullptr), shift = statistic(nullptr);
  ops::multiply(call, view(norm_scale), saved.spread, factor);
  ops::multiply(call, factor, saved.mean, shift);
  ops::subtract(call, view(norm_bias), shift, shift);
  copy(call, factor, call.allocate(next_scale, channels, result.dtype));
  copy(call, shift, call.allocate(next_bias, channels, result.dtype));
}

// The gradients of conv(relu(batch_norm(x) + y)), where y is absent, a shortcut, or a second batch
// norm.
void FusedDconvDreluDbn(Call& call, const Tensor& dout, const Tensor& filter,
                        const OptionalTensor& other_gradient, const OptionalTensor& /*shortcut*/,
                        const OptionalTensor& x_factor, const OptionalTensor& x_shift,
                        const OptionalTensor& saved_input, const Tensor& x_mean,
                        const Tensor& x_spread, const Tensor& x_scale, const Tensor& /*x_bias*/,
                        const Tensor& x, const OptionalTensor& y_mean,
                        const OptionalTensor& y_spread, const OptionalTensor& y_scale,
                        const OptionalTensor& /*y_bias*/, const OptionalTensor& y,
                        const Ints& paddings, const Ints& dilations, const Ints& strides,
                        const std::string& algorithm, int groups, const std::string& data_format,
                        bool has_shortcut, bool has_two_norms, bool adds_gradient, bool,
                        Tensor* dfilter, Tensor* dx, Tensor* dx_scale, Tensor* dx_bias, Tensor* dy,
                        Tensor* dy_scale, Tensor* dy_bias) {
  const bool has_sum = has_shortcut || has_two_norms;
  require(has_sum ? saved_input && dy : x_factor && x_shift,
          "a unit needs conv_input and grad_bn2_input if it has a sum, and otherwise bn1_eqscale "
          "and bn1_eqbias");
  require(!has_two_norms || (y && y_mean && y_spread && y_scale), "fuse_dual needs all of bn2");
  require(!adds_gradient || other_gradient, "fuse_add needs grad_output_add");
  const ConvLayer layer(x, view(filter), strides, paddings, algorithm, groups, dilations,
                        data_format);
  const DataFormat& format = layer.format;
  const View input =
      has_sum ? view(*saved_input) : scaled_and_rectified(call, view(x), *x_factor, *x_shift);
  const View slope = call.scratch(input.dtype, input.shape);
  ops::conv_grad(call, format(input), layer.weight, format(view(dout)), layer.how, format(slope),
                 call.allocate(dfilter, shape_of(filter)));
  if (adds_gradient) ops::add(call, slope, view(*other_gradient), slope);
  ops::relu_grad(call, input, slope, slope);

  const auto through_norm = [&](const Tensor& term, const Tensor& mean, const Tensor& spread,
                                const Tensor& scale, Tensor* dterm, Tensor* dscale, Tensor* dbias) {
    ops::channel_norm_grad(
        call, format(view(term)), format(slope), {layer.x.shape[1], false, 0, view(scale), {}},
        {view(mean), view(spread), Spread::kInverseDeviation}, false,
        format(call.allocate(dterm, slope.shape)), allocate_gradient(call, dscale, &scale),
        allocate_gradient(call, dbias, &scale));
  };
  through_norm(x, x_mean, x_spread, x_scale, dx, dx_scale, dx_bias);
  if (has_two_norms) return through_norm(*y, *y_mean, *y_spread, *y_scale, dy, dy_scale, dy_bias);
  if (has_shortcut) copy(call, slope, call.allocate(dy, slope.shape));
}

}  // namespace
}  // namespace nvgpu

NVGPU_UNDECLARED_KERNEL(fused_scale_bias_relu_conv_bn, FusedScaleBiasReluConvBn, kHalves) {
  outputs_are(kernel, phi::DataType::FLOAT32, {1, 2, 3, 4});
}
NVGPU_UNDECLARED_KERNEL(fused_dconv_drelu_dbn, FusedDconvDreluDbn, kHalves) {
  outputs_are(kernel, phi::DataType::FLOAT32, {2, 3, 5, 6});
}
