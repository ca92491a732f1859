#include "backends/gpu/register/elementwise.h"
#include "headers/math/logit_kernel.h"
#include "paddle/phi/kernels/activation_grad_kernel.h"
#include "paddle/phi/kernels/activation_kernel.h"

namespace nvgpu {
namespace {

constexpr auto Logit = unary<ops::logit, double>;
constexpr auto LogitGrad = binary<ops::logit_grad, double>;

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(logit, Logit, kFloats) {}
NVGPU_VIEW_KERNEL(logit_grad, LogitGrad, kFloats) {}
