#include "backends/gpu/register/elementwise.h"
#include "headers/nn/rectifier_kernel.h"
#include "paddle/phi/kernels/activation_grad_kernel.h"
#include "paddle/phi/kernels/activation_kernel.h"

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

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(relu, Relu, NVGPU_FLOATS) {}
NVGPU_VIEW_KERNEL(relu_grad, ReluGrad, NVGPU_FLOATS) {}
NVGPU_VIEW_KERNEL(relu6, Relu6, NVGPU_FLOATS) {}
NVGPU_VIEW_KERNEL(relu6_grad, Relu6Grad, NVGPU_FLOATS) {}
NVGPU_VIEW_KERNEL(leaky_relu, LeakyRelu, NVGPU_FLOATS) {}
NVGPU_VIEW_KERNEL(leaky_relu_grad, LeakyReluGrad, NVGPU_FLOATS) {}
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
