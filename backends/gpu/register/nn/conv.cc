#include <algorithm>

#include "backends/gpu/register/nn/channels.h"
#include "backends/gpu/register/nn/conv_policy.h"
#include "backends/gpu/register/predictor.h"
#include "headers/nn/conv_kernel.h"
#include "paddle/phi/backends/context_pool.h"
#include "paddle/phi/kernels/conv_grad_kernel.h"
#include "paddle/phi/kernels/conv_kernel.h"
#include "paddle/phi/kernels/conv_transpose_grad_kernel.h"
#include "paddle/phi/kernels/conv_transpose_kernel.h"

namespace nvgpu {
namespace {

using Ints = std::vector<int>;
using Text = std::string;

// The arguments that every kernel here has.
struct Layer {
  Layer(const Tensor& input, const Tensor& filter, const Ints& strides, const Ints& paddings,
        const Text& padding_algorithm, int groups, const Ints& dilations, const Text& data_format)
      : format(data_format),
        x(format(view(input))),
        weight(view(filter)),
        how{dims(strides), {}, dims(dilations), groups, conv_policy(in_predictor)} {
    const int axes = x.rank() - 2;
    const auto positive = [&](const Dims& values) {
      return values.size() == axes && *std::min_element(values.begin(), values.end()) > 0;
    };
    require((axes == 2 || axes == 3) && weight.rank() == x.rank(), "a weight of shape ",
            weight.shape, " does not fit an input of shape ", shape_of(input));
    require(positive(how.strides) && positive(how.dilations) && groups > 0, "strides ", how.strides,
            ", dilations ", how.dilations, " and groups ", groups, " must be positive, for ", axes,
            " axes");
    const int per_axis = paddings.size() / axes;
    require(per_axis == 1 || per_axis == 2, "paddings ", dims(paddings), " do not fit ", axes,
            " axes");

    for (int d = 0; d < axes; ++d) {
      how.padding.push_back(padding_algorithm == "VALID" ? 0 : paddings[d * per_axis]);
      if (padding_algorithm != "SAME") continue;
      // Paddle ignores the dilation here, and pads a transposed convolution by its input's size.
      const int64_t size = x.shape[2 + d], last_start = (size - 1) / strides[d] * strides[d];
      how.padding[d] = std::max<int64_t>(last_start + weight.shape[2 + d] - size, 0) / 2;
      how.dilations[d] = 1;
    }
  }

  // Tensor cores work channels-last, so half types stay that way in memory between layers, under
  // the shape that the user expects.
  View allocate_output(Call& call, Tensor* out) const {
    return allocate_activation(call, out, format, conv_order(x));
  }

  DataFormat format;
  View x, weight;
  Convolution how;
};

template <auto op>
void forward(Call& call, const Tensor& x, const Tensor& filter, const Ints& strides,
             const Ints& paddings, const Text& algorithm, int groups, const Ints& dilations,
             const Text& data_format, Tensor* out) {
  const Layer layer(x, filter, strides, paddings, algorithm, groups, dilations, data_format);
  op(call, layer.x, layer.weight, layer.how, layer.allocate_output(call, out));
}

template <auto op>
void backward(Call& call, const Tensor& x, const Tensor& filter, const Tensor& dout,
              const Ints& strides, const Ints& paddings, const Text& algorithm, int groups,
              const Ints& dilations, const Text& data_format, Tensor* dx, Tensor* dfilter) {
  const Layer layer(x, filter, strides, paddings, algorithm, groups, dilations, data_format);
  op(call, layer.x, layer.weight, layer.format(view(dout)), layer.how,
     layer.format(call.allocate_like_if_wanted(dx, x)), call.allocate_if_wanted(dfilter));
}

constexpr auto Conv3D = forward<ops::conv>;
constexpr auto Conv3DGrad = backward<ops::conv_grad>;
constexpr auto DepthwiseConv = Conv3D;
constexpr auto DepthwiseConvGrad = Conv3DGrad;

template <auto op>
void second_backward(Call& call, const Tensor& x, const Tensor& filter, const Tensor& dout,
                     const OptionalTensor& ddx, const OptionalTensor& ddfilter, const Ints& strides,
                     const Ints& paddings, const Text& algorithm, int groups, const Ints& dilations,
                     const Text& data_format, Tensor* dx, Tensor* dfilter, Tensor* ddout) {
  const Layer layer(x, filter, strides, paddings, algorithm, groups, dilations, data_format);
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
NVGPU_VIEW_KERNEL(conv2d_transpose, Conv2dTranspose, kFloats) {}
NVGPU_VIEW_KERNEL(conv2d_transpose_grad, Conv2dTransposeGrad, kFloats) {}
NVGPU_KERNEL(conv2d_transpose_double_grad, Conv2dTransposeDoubleGrad, kFloats) {}
NVGPU_VIEW_KERNEL(conv3d_transpose, Conv3dTranspose, kFloats) {}
NVGPU_VIEW_KERNEL(conv3d_transpose_grad, Conv3dTransposeGrad, kFloats) {}
NVGPU_VIEW_KERNEL(depthwise_conv2d_transpose, DepthwiseConv2dTranspose, kFloats) {}
NVGPU_VIEW_KERNEL(depthwise_conv2d_transpose_grad, DepthwiseConv2dTransposeGrad, kFloats) {}
