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

NVGPU_VIEW_KERNEL(sin, Sin, NVGPU_INEXACT) {}
NVGPU_VIEW_KERNEL(sin_grad, SinGrad, NVGPU_INEXACT) {}
NVGPU_VIEW_KERNEL(cos, Cos, NVGPU_INEXACT) {}
NVGPU_VIEW_KERNEL(cos_grad, CosGrad, NVGPU_INEXACT) {}
NVGPU_VIEW_KERNEL(tan, Tan, NVGPU_INEXACT) {}
NVGPU_VIEW_KERNEL(tan_grad, TanGrad, NVGPU_INEXACT) {}
NVGPU_VIEW_KERNEL(asin, Asin, NVGPU_INEXACT) {}
NVGPU_VIEW_KERNEL(asin_grad, AsinGrad, NVGPU_INEXACT) {}
NVGPU_VIEW_KERNEL(acos, Acos, NVGPU_INEXACT) {}
NVGPU_VIEW_KERNEL(acos_grad, AcosGrad, NVGPU_INEXACT) {}
NVGPU_VIEW_KERNEL(atan, Atan, NVGPU_INEXACT) {}
NVGPU_VIEW_KERNEL(atan_grad, AtanGrad, NVGPU_INEXACT) {}
NVGPU_VIEW_KERNEL(sinh, Sinh, NVGPU_INEXACT) {}
NVGPU_VIEW_KERNEL(sinh_grad, SinhGrad, NVGPU_INEXACT) {}
NVGPU_VIEW_KERNEL(cosh, Cosh, NVGPU_INEXACT) {}
NVGPU_VIEW_KERNEL(cosh_grad, CoshGrad, NVGPU_INEXACT) {}
NVGPU_VIEW_KERNEL(tanh, Tanh, NVGPU_INEXACT) {}
NVGPU_VIEW_KERNEL(tanh_grad, TanhGrad, NVGPU_INEXACT) {}
NVGPU_VIEW_KERNEL(asinh, Asinh, NVGPU_INEXACT) {}
NVGPU_VIEW_KERNEL(asinh_grad, AsinhGrad, NVGPU_INEXACT) {}
NVGPU_VIEW_KERNEL(acosh, Acosh, NVGPU_INEXACT) {}
NVGPU_VIEW_KERNEL(acosh_grad, AcoshGrad, NVGPU_INEXACT) {}
NVGPU_VIEW_KERNEL(atanh, Atanh, NVGPU_INEXACT) {}
NVGPU_VIEW_KERNEL(atanh_grad, AtanhGrad, NVGPU_INEXACT) {}
