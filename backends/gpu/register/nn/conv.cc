#include "backends/gpu/register/nn/conv/layer.h"
#include "backends/gpu/register/undeclared.h"
#include "headers/nn/rectifier_kernel.h"
#include "paddle/phi/kernels/conv_grad_kernel.h"
#include "paddle/phi/kernels/conv_kernel.h"
#include "paddle/phi/kernels/conv_transpose_grad_kernel.h"
#include "paddle/phi/kernels/conv_transpose_kernel.h"

namespace nvgpu {
namespace {

using Ints = std::vector<int>;
using Text = std::string;

template <auto op>
void forward(Call& call, const Tensor& x, const Tensor& filter, const Ints& strides,
             const Ints& paddings, const Text& algorithm, int groups, const Ints& dilations,
             const Text& data_format, Tensor* out) {
  const ConvLayer layer(x, view(filter), strides, paddings, algorithm, groups, dilations,
                        data_format);
  op(call, layer.x, layer.weight, layer.how, layer.allocate_output(call, out));
}

template <auto op>
void backward(Call& call, const Tensor& x, const Tensor& filter, const Tensor& dout,
              const Ints& strides, const Ints& paddings, const Text& algorithm, int groups,
              const Ints& dilations, const Text& data_format, Tensor* dx, Tensor* dfilter) {
  ConvLayer layer(x, view(filter), strides, paddings, algorithm, groups, dilations, data_format);
  layer.how.policy.leaves_weight_gradient = true;
  op(call, layer.x, layer.weight, layer.format(view(dout)), layer.how,
     layer.format(call.allocate_like_if_wanted(dx, x)), call.allocate_if_wanted(dfilter));
}

constexpr auto Conv3D = forward<ops::conv>;
constexpr auto Conv3DGrad = backward<ops::conv_grad>;
constexpr auto DepthwiseConv = Conv3D;
constexpr auto DepthwiseConvGrad = Conv3DGrad;

Tensor rectified(Call& call, const Tensor& x) {
  Tensor result;
  ops::relu(call, view(x), call.allocate(&result, shape_of(x), dtype_of(x.dtype())));
  return result;
}

// For an op of the old IR that has `fuse_relu_before_depthwise_conv`.
void ReluDepthwiseConv(Call& call, const Tensor& x, const Tensor& filter, const Ints& strides,
                       const Ints& paddings, const Text& algorithm, int groups,
                       const Ints& dilations, const Text& data_format, Tensor* out) {
  DepthwiseConv(call, rectified(call, x), filter, strides, paddings, algorithm, groups, dilations,
                data_format, out);
}

void ReluDepthwiseConvGrad(Call& call, const Tensor& x, const Tensor& filter, const Tensor& dout,
                           const Ints& strides, const Ints& paddings, const Text& algorithm,
                           int groups, const Ints& dilations, const Text& data_format, Tensor* dx,
                           Tensor* dfilter) {
  const Tensor input = rectified(call, x);
  DepthwiseConvGrad(call, input, filter, dout, strides, paddings, algorithm, groups, dilations,
                    data_format, dx, dfilter);
  if (dx) ops::relu_grad(call, view(input), view(*dx), view(*dx));
}

template <auto op>
void second_backward(Call& call, const Tensor& x, const Tensor& filter, const Tensor& dout,
                     const OptionalTensor& ddx, const OptionalTensor& ddfilter, const Ints& strides,
                     const Ints& paddings, const Text& algorithm, int groups, const Ints& dilations,
                     const Text& data_format, Tensor* dx, Tensor* dfilter, Tensor* ddout) {
  const ConvLayer layer(x, view(filter), strides, paddings, algorithm, groups, dilations,
                        data_format);
  const DataFormat& format = layer.format;
  op(call, layer.x, layer.weight, format(view(dout)), format(view(ddx)), view(ddfilter), layer.how,
     format(call.allocate_if_wanted(dx)), call.allocate_if_wanted(dfilter),
     format(call.allocate_if_wanted(ddout)));
}

constexpr auto Conv3DDoubleGrad = second_backward<ops::conv_double_grad>;

// The two-dimensional kernels take `groups` and `dilations` the other way round.
void Conv(Call& call, const Tensor& x, const Tensor& filter, const Ints& strides,
          const Ints& paddings, const Text& algorithm, const Ints& dilations, int groups,
          const Text& data_format, Tensor* out) {
  Conv3D(call, x, filter, strides, paddings, algorithm, groups, dilations, data_format, out);
}

void ConvGrad(Call& call, const Tensor& x, const Tensor& filter, const Tensor& dout,
              const Ints& strides, const Ints& paddings, const Text& algorithm,
              const Ints& dilations, int groups, const Text& data_format, Tensor* dx,
              Tensor* dfilter) {
  Conv3DGrad(call, x, filter, dout, strides, paddings, algorithm, groups, dilations, data_format,
             dx, dfilter);
}

void ConvGradGrad(Call& call, const Tensor& x, const Tensor& filter, const Tensor& dout,
                  const OptionalTensor& ddx, const OptionalTensor& ddfilter, const Ints& strides,
                  const Ints& paddings, const Text& algorithm, const Ints& dilations, int groups,
                  const Text& data_format, Tensor* dx, Tensor* dfilter, Tensor* ddout) {
  Conv3DDoubleGrad(call, x, filter, dout, ddx, ddfilter, strides, paddings, algorithm, groups,
                   dilations, data_format, dx, dfilter, ddout);
}

// Paddle has already put `output_padding` and `output_size` into the output's shape.
template <class Size>
void transposed(Call& call, const Tensor& x, const Tensor& filter, const Ints& strides,
                const Ints& paddings, const Ints& /*output_padding*/, const Size& /*output_size*/,
                const Text& algorithm, int groups, const Ints& dilations, const Text& data_format,
                Tensor* out) {
  forward<ops::conv_transpose>(call, x, filter, strides, paddings, algorithm, groups, dilations,
                               data_format, out);
}

template <class Size>
void transposed_grad(Call& call, const Tensor& x, const Tensor& filter, const Tensor& dout,
                     const Ints& strides, const Ints& paddings, const Ints& /*output_padding*/,
                     const Size& /*output_size*/, const Text& algorithm, int groups,
                     const Ints& dilations, const Text& data_format, Tensor* dx, Tensor* dfilter) {
  backward<ops::conv_transpose_grad>(call, x, filter, dout, strides, paddings, algorithm, groups,
                                     dilations, data_format, dx, dfilter);
}

void Conv2dTransposeDoubleGrad(Call& call, const Tensor& x, const Tensor& filter,
                               const Tensor& dout, const Tensor& ddx, const Tensor& ddfilter,
                               const Ints& strides, const Ints& paddings,
                               const Ints& /*output_padding*/, const phi::IntArray& /*output_size*/,
                               const Text& algorithm, int groups, const Ints& dilations,
                               const Text& data_format, Tensor* dx, Tensor* dfilter,
                               Tensor* ddout) {
  second_backward<ops::conv_transpose_double_grad>(call, x, filter, dout, ddx, ddfilter, strides,
                                                   paddings, algorithm, groups, dilations,
                                                   data_format, dx, dfilter, ddout);
}

constexpr auto Conv2dTranspose = transposed<phi::IntArray>;
constexpr auto Conv2dTransposeGrad = transposed_grad<phi::IntArray>;
constexpr auto Conv3dTranspose = transposed<Ints>;
constexpr auto Conv3dTransposeGrad = transposed_grad<Ints>;
constexpr auto DepthwiseConv2dTranspose = Conv2dTranspose;
constexpr auto DepthwiseConv2dTransposeGrad = Conv2dTransposeGrad;

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(conv2d, Conv, kFloats) {}
NVGPU_VIEW_KERNEL(conv2d_grad, ConvGrad, kFloats) {}
NVGPU_KERNEL(conv2d_double_grad, ConvGradGrad, kFloats) {}
NVGPU_VIEW_KERNEL(conv3d, Conv3D, kFloats) {}
NVGPU_VIEW_KERNEL(conv3d_grad, Conv3DGrad, kFloats) {}
NVGPU_KERNEL(conv3d_double_grad, Conv3DDoubleGrad, kFloats) {}
NVGPU_VIEW_KERNEL(depthwise_conv2d, DepthwiseConv, kFloats) {}
NVGPU_VIEW_KERNEL(depthwise_conv2d_grad, DepthwiseConvGrad, kFloats) {}
NVGPU_KERNEL(depthwise_conv2d_double_grad, Conv3DDoubleGrad, kFloats) {}
NVGPU_UNDECLARED_KERNEL(relu_depthwise_conv2d, ReluDepthwiseConv, kFloats) {}
NVGPU_UNDECLARED_KERNEL(relu_depthwise_conv2d_grad, ReluDepthwiseConvGrad, kFloats) {}
NVGPU_VIEW_KERNEL(conv2d_transpose, Conv2dTranspose, kFloats) {}
NVGPU_VIEW_KERNEL(conv2d_transpose_grad, Conv2dTransposeGrad, kFloats) {}
NVGPU_KERNEL(conv2d_transpose_double_grad, Conv2dTransposeDoubleGrad, kFloats) {}
NVGPU_VIEW_KERNEL(conv3d_transpose, Conv3dTranspose, kFloats) {}
NVGPU_VIEW_KERNEL(conv3d_transpose_grad, Conv3dTransposeGrad, kFloats) {}
NVGPU_VIEW_KERNEL(depthwise_conv2d_transpose, DepthwiseConv2dTranspose, kFloats) {}
NVGPU_VIEW_KERNEL(depthwise_conv2d_transpose_grad, DepthwiseConv2dTransposeGrad, kFloats) {}
