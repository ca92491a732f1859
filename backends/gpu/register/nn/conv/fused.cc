// A convolution with what follows it, as a CUDA build's inference passes write it into a model.

#include "backends/gpu/register/nn/conv/layer.h"
#include "backends/gpu/register/undeclared.h"
#include "headers/math/arithmetic_kernel.h"
#include "headers/math/trigonometric_kernel.h"
#include "headers/nn/activation_kernel.h"
#include "headers/nn/rectifier_kernel.h"
#include "headers/tensor/concat_kernel.h"
#include "kernels/primitives/copy.h"

namespace nvgpu {
namespace {

void activate(Call& call, const std::string& name, float slope, const View& x) {
  if (name == "relu") return ops::relu(call, x, x);
  if (name == "relu6") return ops::relu6(call, x, x);
  if (name == "leaky_relu") return ops::leaky_relu(call, x, slope, x);
  if (name == "sigmoid") return ops::sigmoid(call, x, x);
  if (name == "swish") return ops::silu(call, x, x);
  if (name == "tanh") return ops::tanh(call, x, x);
  require(name == "identity", "there is no activation '", name, "'");
}

// With the channels last, the filter has them last too.
void FusedConv2dAddAct(Call& call, const Tensor& x, const Tensor& filter,
                       const OptionalTensor& bias, const OptionalTensor& residual,
                       const std::vector<int>& strides, const std::vector<int>& paddings,
                       const std::string& algorithm, const std::vector<int>& dilations, int groups,
                       const std::string& data_format, const std::string& activation,
                       const std::vector<int>& split_channels, bool, int, float slope, Tensor* out,
                       std::vector<Tensor*> parts) {
  const DataFormat format(data_format);
  const ConvLayer layer(x, format(view(filter)), strides, paddings, algorithm, groups, dilations,
                        data_format);
  const View result = format(call.allocate(out));
  ops::conv(call, layer.x, layer.weight, layer.how, result);
  if (bias) {
    const View shifts = converted(call, view(*bias), result.dtype).reshape({result.shape[1], 1, 1});
    ops::add(call, result, shifts, result);
  }
  if (residual) ops::add(call, result, format(view(*residual)), result);
  activate(call, activation, slope, result);
  if (split_channels.empty()) return;
  std::vector<View> pieces;
  for (Tensor* part : parts) pieces.push_back(format(call.allocate(part)));
  ops::split(call, result, 1, pieces);
}

}  // namespace
}  // namespace nvgpu

NVGPU_UNDECLARED_KERNEL(fused_conv2d_add_act, FusedConv2dAddAct, kFloats) {}
