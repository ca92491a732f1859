#include "backends/gpu/register/elementwise.h"
#include "headers/math/trigonometric_kernel.h"
#include "paddle/phi/kernels/activation_grad_kernel.h"
#include "paddle/phi/kernels/activation_kernel.h"

namespace nvgpu {
namespace {

constexpr auto Sin = unary<ops::sin>;
constexpr auto SinGrad = binary<ops::sin_grad>;
constexpr auto Cos = unary<ops::cos>;
constexpr auto CosGrad = binary<ops::cos_grad>;
constexpr auto Tan = unary<ops::tan>;
constexpr auto TanGrad = binary<ops::tan_grad>;
constexpr auto Asin = unary<ops::asin>;
constexpr auto AsinGrad = binary<ops::asin_grad>;
constexpr auto Acos = unary<ops::acos>;
constexpr auto AcosGrad = binary<ops::acos_grad>;
constexpr auto Atan = unary<ops::atan>;
constexpr auto AtanGrad = binary<ops::atan_grad>;
constexpr auto Sinh = unary<ops::sinh>;
constexpr auto SinhGrad = binary<ops::sinh_grad>;
constexpr auto Cosh = unary<ops::cosh>;
constexpr auto CoshGrad = binary<ops::cosh_grad>;
constexpr auto Tanh = unary<ops::tanh>;
constexpr auto TanhGrad = binary<ops::tanh_grad>;
constexpr auto Asinh = unary<ops::asinh>;
constexpr auto AsinhGrad = binary<ops::asinh_grad>;
constexpr auto Acosh = unary<ops::acosh>;
constexpr auto AcoshGrad = binary<ops::acosh_grad>;
constexpr auto Atanh = unary<ops::atanh>;
constexpr auto AtanhGrad = binary<ops::atanh_grad>;

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(sin, Sin, kInexact) {}
NVGPU_VIEW_KERNEL(sin_grad, SinGrad, kInexact) {}
NVGPU_VIEW_KERNEL(cos, Cos, kInexact) {}
NVGPU_VIEW_KERNEL(cos_grad, CosGrad, kInexact) {}
NVGPU_VIEW_KERNEL(tan, Tan, kInexact) {}
NVGPU_VIEW_KERNEL(tan_grad, TanGrad, kInexact) {}
NVGPU_VIEW_KERNEL(asin, Asin, kInexact) {}
NVGPU_VIEW_KERNEL(asin_grad, AsinGrad, kInexact) {}
NVGPU_VIEW_KERNEL(acos, Acos, kInexact) {}
NVGPU_VIEW_KERNEL(acos_grad, AcosGrad, kInexact) {}
NVGPU_VIEW_KERNEL(atan, Atan, kInexact) {}
NVGPU_VIEW_KERNEL(atan_grad, AtanGrad, kInexact) {}
NVGPU_VIEW_KERNEL(sinh, Sinh, kInexact) {}
NVGPU_VIEW_KERNEL(sinh_grad, SinhGrad, kInexact) {}
NVGPU_VIEW_KERNEL(cosh, Cosh, kInexact) {}
NVGPU_VIEW_KERNEL(cosh_grad, CoshGrad, kInexact) {}
NVGPU_VIEW_KERNEL(tanh, Tanh, kInexact) {}
NVGPU_VIEW_KERNEL(tanh_grad, TanhGrad, kInexact) {}
NVGPU_VIEW_KERNEL(asinh, Asinh, kInexact) {}
NVGPU_VIEW_KERNEL(asinh_grad, AsinhGrad, kInexact) {}
NVGPU_VIEW_KERNEL(acosh, Acosh, kInexact) {}
NVGPU_VIEW_KERNEL(acosh_grad, AcoshGrad, kInexact) {}
NVGPU_VIEW_KERNEL(atanh, Atanh, kInexact) {}
NVGPU_VIEW_KERNEL(atanh_grad, AtanhGrad, kInexact) {}
