#include "backends/gpu/register/math/binary_grad.h"
#include "backends/gpu/register/math/retyped.h"
#include "headers/math/sign_kernel.h"
#include "paddle/phi/kernels/abs_grad_kernel.h"
#include "paddle/phi/kernels/abs_kernel.h"
#include "paddle/phi/kernels/elementwise_grad_kernel.h"
#include "paddle/phi/kernels/elementwise_kernel.h"
#include "paddle/phi/kernels/sign_kernel.h"

namespace nvgpu {
namespace {

constexpr auto Abs = retyping_unary<ops::abs, real_dtype>;
constexpr auto AbsGrad = binary<ops::abs_grad>;
constexpr auto Sign = unary<ops::sign>;
constexpr auto CopySign = binary<ops::copysign>;
constexpr auto CopySignGrad = binary_grad<ops::copysign_grad>;
constexpr auto Heaviside = binary<ops::heaviside>;
constexpr auto HeavisideGrad = binary_grad<ops::heaviside_grad>;

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(abs, Abs, kNumbers) { nvgpu::output_is_real(kernel_key, kernel); }
NVGPU_VIEW_KERNEL(abs_grad, AbsGrad, kInexact, kIndices) {
  nvgpu::input_is_real(kernel_key, kernel, 1);
}
NVGPU_VIEW_KERNEL(sign, Sign, kNumbers) {}
NVGPU_VIEW_KERNEL(copysign, CopySign, kReals, DType::kBool) {}
NVGPU_VIEW_KERNEL(copysign_grad, CopySignGrad, kReals, DType::kBool) {}
NVGPU_VIEW_KERNEL(heaviside, Heaviside, kFloats, kIndices) {}
NVGPU_VIEW_KERNEL(heaviside_grad, HeavisideGrad, kFloats, kIndices) {}
