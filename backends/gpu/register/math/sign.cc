#include "backends/gpu/register/math/retyped.h"
#include "headers/math/sign_kernel.h"
#include "paddle/phi/kernels/abs_grad_kernel.h"
#include "paddle/phi/kernels/abs_kernel.h"
#include "paddle/phi/kernels/sign_kernel.h"

namespace nvgpu {
namespace {

constexpr auto Abs = retyping_unary<ops::abs, real_dtype>;
constexpr auto AbsGrad = binary<ops::abs_grad>;
constexpr auto Sign = unary<ops::sign>;

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(abs, Abs, NVGPU_NUMBERS) { nvgpu::output_is_real(kernel_key, kernel); }
NVGPU_VIEW_KERNEL(abs_grad, AbsGrad, NVGPU_INEXACT, NVGPU_INDICES) {
  nvgpu::input_is_real(kernel_key, kernel, 1);
}
NVGPU_VIEW_KERNEL(sign, Sign, NVGPU_NUMBERS) {}
