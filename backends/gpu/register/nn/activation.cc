#include "backends/gpu/register/elementwise.h"
#include "headers/nn/activation_kernel.h"
#include "paddle/phi/kernels/activation_grad_kernel.h"
#include "paddle/phi/kernels/activation_kernel.h"
#include "paddle/phi/kernels/gelu_grad_kernel.h"
#include "paddle/phi/kernels/gelu_kernel.h"
#include "paddle/phi/kernels/selu_grad_kernel.h"
#include "paddle/phi/kernels/selu_kernel.h"

namespace nvgpu {
namespace {

constexpr auto Gelu = unary<ops::gelu, bool>;
constexpr auto GeluGrad = binary<ops::gelu_grad, bool>;
constexpr auto Sigmoid = unary<ops::sigmoid>;
constexpr auto SigmoidGrad = binary<ops::sigmoid_grad>;
constexpr auto Silu = unary<ops::silu>;
constexpr auto Swish = unary<ops::silu>;
constexpr auto SwishGrad = binary<ops::silu_grad>;
constexpr auto LogSigmoid = unary<ops::logsigmoid>;
constexpr auto LogSigmoidGrad = binary<ops::logsigmoid_grad>;
constexpr auto Softplus = unary<ops::softplus, double, double>;
constexpr auto SoftplusGrad = binary<ops::softplus_grad, double, double>;
constexpr auto Mish = unary<ops::mish, float>;
constexpr auto MishGrad = binary<ops::mish_grad, float>;
constexpr auto Elu = unary<ops::elu, float>;
constexpr auto Celu = unary<ops::celu, float>;
constexpr auto CeluGrad = binary<ops::celu_grad, float>;
constexpr auto Selu = unary<ops::selu, float, float>;
constexpr auto SeluGrad = binary<ops::selu_grad, float, float>;
constexpr auto Softsign = unary<ops::softsign>;
constexpr auto SoftsignGrad = binary<ops::softsign_grad>;
constexpr auto TanhShrink = unary<ops::tanh_shrink>;
constexpr auto TanhShrinkGrad = binary<ops::tanh_shrink_grad>;
constexpr auto Stanh = unary<ops::stanh, float, float>;
constexpr auto STanhGrad = binary<ops::stanh_grad, float, float>;

// Paddle also passes these two their output, but x gives more digits.
void SiluGrad(Call& call, const Tensor& x, const Tensor&, const Tensor& dout, Tensor* dx) {
  binary<ops::silu_grad>(call, x, dout, dx);
}

void EluGrad(Call& call, const Tensor& x, const Tensor&, const Tensor& dout, float alpha,
             Tensor* dx) {
  binary<ops::elu_grad, float>(call, x, dout, alpha, dx);
}

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(gelu, Gelu, kFloats) {}
NVGPU_VIEW_KERNEL(gelu_grad, GeluGrad, kFloats) {}
NVGPU_VIEW_KERNEL(sigmoid, Sigmoid, kInexact) {}
NVGPU_VIEW_KERNEL(sigmoid_grad, SigmoidGrad, kInexact) {}
NVGPU_VIEW_KERNEL(silu, Silu, kInexact) {}
NVGPU_VIEW_KERNEL(silu_grad, SiluGrad, kInexact) {}
NVGPU_VIEW_KERNEL(swish, Swish, kFloats) {}
NVGPU_VIEW_KERNEL(swish_grad, SwishGrad, kFloats) {}
NVGPU_VIEW_KERNEL(logsigmoid, LogSigmoid, kInexact) {}
NVGPU_VIEW_KERNEL(logsigmoid_grad, LogSigmoidGrad, kInexact) {}
NVGPU_VIEW_KERNEL(softplus, Softplus, kInexact) {}
NVGPU_VIEW_KERNEL(softplus_grad, SoftplusGrad, kInexact) {}
NVGPU_VIEW_KERNEL(mish, Mish, kFloats) {}
NVGPU_VIEW_KERNEL(mish_grad, MishGrad, kFloats) {}
NVGPU_VIEW_KERNEL(elu, Elu, kFloats) {}
NVGPU_VIEW_KERNEL(elu_grad, EluGrad, kFloats) {}
NVGPU_VIEW_KERNEL(celu, Celu, kFloats) {}
NVGPU_VIEW_KERNEL(celu_grad, CeluGrad, kFloats) {}
NVGPU_VIEW_KERNEL(selu, Selu, kFloats) {}
NVGPU_VIEW_KERNEL(selu_grad, SeluGrad, kFloats) {}
NVGPU_VIEW_KERNEL(softsign, Softsign, kInexact) {}
NVGPU_VIEW_KERNEL(softsign_grad, SoftsignGrad, kInexact) {}
NVGPU_VIEW_KERNEL(tanh_shrink, TanhShrink, kFloats) {}
NVGPU_VIEW_KERNEL(tanh_shrink_grad, TanhShrinkGrad, kFloats) {}
NVGPU_VIEW_KERNEL(stanh, Stanh, kInexact) {}
NVGPU_VIEW_KERNEL(stanh_grad, STanhGrad, kInexact) {}
