#include "backends/gpu/register/elementwise.h"
#include "headers/math/special_kernel.h"
#include "paddle/phi/kernels/erf_grad_kernel.h"
#include "paddle/phi/kernels/erf_kernel.h"

namespace nvgpu {
namespace {

constexpr auto Erf = unary<ops::erf>;
constexpr auto ErfGrad = binary<ops::erf_grad>;

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(erf, Erf, NVGPU_FLOATS) {}
NVGPU_VIEW_KERNEL(erf_grad, ErfGrad, NVGPU_FLOATS) {}
