#include "backends/gpu/register/elementwise.h"
#include "headers/math/power_kernel.h"
#include "paddle/phi/kernels/activation_grad_kernel.h"
#include "paddle/phi/kernels/activation_kernel.h"

namespace nvgpu {
namespace {

constexpr auto Square = unary<ops::square>;
constexpr auto SquareGrad = binary<ops::square_grad>;
constexpr auto Sqrt = unary<ops::sqrt>;
constexpr auto SqrtGrad = binary<ops::sqrt_grad>;
constexpr auto Rsqrt = unary<ops::rsqrt>;
constexpr auto RsqrtGrad = binary<ops::rsqrt_grad>;
constexpr auto Reciprocal = unary<ops::reciprocal>;
constexpr auto ReciprocalGrad = binary<ops::reciprocal_grad>;
constexpr auto Pow = unary<ops::pow, const phi::Scalar&>;
constexpr auto PowGrad = binary<ops::pow_grad, const phi::Scalar&>;

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(square, Square, kInexact, kIndices) {}
NVGPU_VIEW_KERNEL(square_grad, SquareGrad, kInexact, kIndices) {}
NVGPU_VIEW_KERNEL(sqrt, Sqrt, kInexact) {}
NVGPU_VIEW_KERNEL(sqrt_grad, SqrtGrad, kInexact) {}
NVGPU_VIEW_KERNEL(rsqrt, Rsqrt, kFloats) {}
NVGPU_VIEW_KERNEL(rsqrt_grad, RsqrtGrad, kFloats) {}
NVGPU_VIEW_KERNEL(reciprocal, Reciprocal, kInexact) {}
NVGPU_VIEW_KERNEL(reciprocal_grad, ReciprocalGrad, kInexact) {}
NVGPU_VIEW_KERNEL(pow, Pow, kInexact, kIndices) {}
NVGPU_VIEW_KERNEL(pow_grad, PowGrad, kInexact, kIndices) {}
