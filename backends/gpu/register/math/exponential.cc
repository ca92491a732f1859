#include "backends/gpu/register/math/retyped.h"
#include "headers/math/exponential_kernel.h"
#include "paddle/phi/kernels/activation_grad_kernel.h"
#include "paddle/phi/kernels/activation_kernel.h"

namespace nvgpu {
namespace {

constexpr auto Exp = retyping_unary<ops::exp, inexact_dtype>;
constexpr auto ExpGrad = binary<ops::exp_grad>;
constexpr auto Expm1 = retyping_unary<ops::expm1, inexact_dtype>;
constexpr auto Expm1Grad = binary<ops::expm1_grad>;
constexpr auto Log = retyping_unary<ops::log, inexact_dtype>;
constexpr auto LogGrad = binary<ops::log_grad>;
constexpr auto Log2 = retyping_unary<ops::log2, inexact_dtype>;
constexpr auto Log2Grad = binary<ops::log2_grad>;
constexpr auto Log10 = retyping_unary<ops::log10, inexact_dtype>;
constexpr auto Log10Grad = binary<ops::log10_grad>;
constexpr auto Log1p = retyping_unary<ops::log1p, inexact_dtype>;
constexpr auto Log1pGrad = binary<ops::log1p_grad>;

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(exp, Exp, kInexact, kIndices) {}
NVGPU_VIEW_KERNEL(exp_grad, ExpGrad, kInexact, kIndices) {}
NVGPU_VIEW_KERNEL(expm1, Expm1, kInexact, kIndices) {}
NVGPU_VIEW_KERNEL(expm1_grad, Expm1Grad, kInexact) {}
NVGPU_VIEW_KERNEL(log, Log, kInexact, kIndices) {}
NVGPU_VIEW_KERNEL(log_grad, LogGrad, kInexact) {}
NVGPU_VIEW_KERNEL(log2, Log2, kInexact, kIndices) {}
NVGPU_VIEW_KERNEL(log2_grad, Log2Grad, kInexact) {}
NVGPU_VIEW_KERNEL(log10, Log10, kInexact, kIndices) {}
NVGPU_VIEW_KERNEL(log10_grad, Log10Grad, kInexact) {}
NVGPU_VIEW_KERNEL(log1p, Log1p, kInexact, kIndices) {}
NVGPU_VIEW_KERNEL(log1p_grad, Log1pGrad, kInexact) {}
