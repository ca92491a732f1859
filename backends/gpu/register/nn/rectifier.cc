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
  if (dx) dinput = allocate_as(call, dx, dtype, x, x);
  if (dalpha)
    dslopes = spread_over(x, call.allocate(dalpha, shape_of(alpha), dtype), data_format, mode);
  ops::prelu_grad(call, view(x), spread_over(x, view(alpha), data_format, mode), view(dout), dinput,
                  dslopes);
}

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(relu, Relu, NVGPU_FLOATS) {}
NVGPU_VIEW_KERNEL(relu_grad, ReluGrad, NVGPU_FLOATS) {}
NVGPU_VIEW_KERNEL(relu6, Relu6, NVGPU_FLOATS) {}
NVGPU_VIEW_KERNEL(relu6_grad, Relu6Grad, NVGPU_FLOATS) {}
NVGPU_VIEW_KERNEL(leaky_relu, LeakyRelu, NVGPU_FLOATS) {}
NVGPU_VIEW_KERNEL(leaky_relu_grad, LeakyReluGrad, NVGPU_FLOATS) {}
NVGPU_VIEW_KERNEL(prelu, PRelu, NVGPU_FLOATS) {}
NVGPU_VIEW_KERNEL(prelu_grad, PReluGrad, NVGPU_FLOATS) {}
NVGPU_VIEW_KERNEL(thresholded_relu, ThresholdedRelu, NVGPU_FLOATS) {}
NVGPU_VIEW_KERNEL(thresholded_relu_grad, ThresholdedReluGrad, NVGPU_FLOATS) {}
NVGPU_VIEW_KERNEL(hardtanh, HardTanh, NVGPU_FLOATS) {}
NVGPU_VIEW_KERNEL(hardtanh_grad, HardTanhGrad, NVGPU_FLOATS) {}
NVGPU_VIEW_KERNEL(hard_shrink, HardShrink, NVGPU_FLOATS) {}
NVGPU_VIEW_KERNEL(hard_shrink_grad, HardShrinkGrad, NVGPU_FLOATS) {}
NVGPU_VIEW_KERNEL(softshrink, SoftShrink, NVGPU_FLOATS) {}
NVGPU_VIEW_KERNEL(softshrink_grad, SoftShrinkGrad, NVGPU_FLOATS) {}
NVGPU_VIEW_KERNEL(hardsigmoid, HardSigmoid, NVGPU_FLOATS) {}
NVGPU_VIEW_KERNEL(hardsigmoid_grad, HardSigmoidGrad, NVGPU_FLOATS) {}
NVGPU_VIEW_KERNEL(hardswish, HardSwish, NVGPU_INEXACT) {}
NVGPU_VIEW_KERNEL(hardswish_grad, HardSwishGrad, NVGPU_INEXACT) {}
