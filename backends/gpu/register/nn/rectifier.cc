#include "backends/gpu/register/math/retyped.h"
#include "backends/gpu/register/nn/channels.h"
#include "headers/nn/rectifier_kernel.h"
#include "paddle/phi/kernels/activation_grad_kernel.h"
#include "paddle/phi/kernels/activation_kernel.h"
#include "paddle/phi/kernels/prelu_grad_kernel.h"
#include "paddle/phi/kernels/prelu_kernel.h"

namespace nvgpu {
namespace {

constexpr auto Relu = unary<ops::relu>;
constexpr auto ReluGrad = binary<ops::relu_grad>;
constexpr auto Relu6 = unary<ops::relu6>;
constexpr auto Relu6Grad = binary<ops::relu6_grad>;
constexpr auto LeakyRelu = unary<ops::leaky_relu, double>;
constexpr auto LeakyReluGrad = binary<ops::leaky_relu_grad, double>;
constexpr auto ThresholdedRelu = unary<ops::thresholded_relu, float, float>;
constexpr auto ThresholdedReluGrad = binary<ops::thresholded_relu_grad, float, float>;
constexpr auto HardTanh = unary<ops::hardtanh, float, float>;
constexpr auto HardTanhGrad = binary<ops::hardtanh_grad, float, float>;
constexpr auto HardShrink = unary<ops::hard_shrink, float>;
constexpr auto HardShrinkGrad = binary<ops::hard_shrink_grad, float>;
constexpr auto SoftShrink = unary<ops::softshrink, float>;
constexpr auto SoftShrinkGrad = binary<ops::softshrink_grad, float>;
constexpr auto HardSigmoid = unary<ops::hardsigmoid, float, float>;
constexpr auto HardSigmoidGrad = binary<ops::hardsigmoid_grad, float, float>;
constexpr auto HardSwish = unary<ops::hardswish>;
constexpr auto HardSwishGrad = binary<ops::hardswish_grad>;

// `alpha` or its gradient, in a shape that broadcasts to that of `x`.
View spread_over(const Tensor& x, const View& alpha, const std::string& data_format,
                 const std::string& mode) {
  const Dims whole = shape_of(x);
  Dims shape = Dims::filled(whole.size(), 1);
  if (mode == "element") {
    shape = whole.with(0, 1);
  } else if (mode == "channel") {
    const int axis = DataFormat(data_format).channels_last() ? whole.size() - 1 : 1;
    shape[axis] = whole[axis];
  }
  require(alpha.numel() == shape.product(), "in mode ", mode, ", x of shape ", whole, " needs ",
          shape.product(), " weights, but their shape is ", alpha.shape);
  return alpha.reshape(shape);
}

void PRelu(Call& call, const Tensor& x, const Tensor& alpha, const std::string& data_format,
           const std::string& mode, Tensor* out) {
  const View slopes = spread_over(x, view(alpha), data_format, mode);
  ops::prelu(call, view(x), slopes, call.allocate_like(out, x));
}

void PReluGrad(Call& call, const Tensor& x, const Tensor& alpha, const Tensor& dout,
               const std::string& data_format, const std::string& mode, Tensor* dx,
               Tensor* dalpha) {
  const DType dtype = dtype_of(x.dtype());  // Paddle infers only the shapes of these gradients
  OptionalView dinput, dslopes;
  if (dx) dinput = allocate_as(call, dx, dtype, x);
  if (dalpha)
    dslopes = spread_over(x, call.allocate(dalpha, shape_of(alpha), dtype), data_format, mode);
  ops::prelu_grad(call, view(x), spread_over(x, view(alpha), data_format, mode), view(dout), dinput,
                  dslopes);
}

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(relu, Relu, kFloats) {}
NVGPU_VIEW_KERNEL(relu_grad, ReluGrad, kFloats) {}
NVGPU_VIEW_KERNEL(relu6, Relu6, kFloats) {}
NVGPU_VIEW_KERNEL(relu6_grad, Relu6Grad, kFloats) {}
NVGPU_VIEW_KERNEL(leaky_relu, LeakyRelu, kFloats) {}
NVGPU_VIEW_KERNEL(leaky_relu_grad, LeakyReluGrad, kFloats) {}
NVGPU_VIEW_KERNEL(prelu, PRelu, kFloats) {}
NVGPU_VIEW_KERNEL(prelu_grad, PReluGrad, kFloats) {}
NVGPU_VIEW_KERNEL(thresholded_relu, ThresholdedRelu, kFloats) {}
NVGPU_VIEW_KERNEL(thresholded_relu_grad, ThresholdedReluGrad, kFloats) {}
NVGPU_VIEW_KERNEL(hardtanh, HardTanh, kFloats) {}
NVGPU_VIEW_KERNEL(hardtanh_grad, HardTanhGrad, kFloats) {}
NVGPU_VIEW_KERNEL(hard_shrink, HardShrink, kFloats) {}
NVGPU_VIEW_KERNEL(hard_shrink_grad, HardShrinkGrad, kFloats) {}
NVGPU_VIEW_KERNEL(softshrink, SoftShrink, kFloats) {}
NVGPU_VIEW_KERNEL(softshrink_grad, SoftShrinkGrad, kFloats) {}
NVGPU_VIEW_KERNEL(hardsigmoid, HardSigmoid, kFloats) {}
NVGPU_VIEW_KERNEL(hardsigmoid_grad, HardSigmoidGrad, kFloats) {}
NVGPU_VIEW_KERNEL(hardswish, HardSwish, kInexact) {}
NVGPU_VIEW_KERNEL(hardswish_grad, HardSwishGrad, kInexact) {}
