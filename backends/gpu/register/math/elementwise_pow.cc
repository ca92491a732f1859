#include "backends/gpu/register/math/binary_grad.h"
#include "headers/math/elementwise_pow_kernel.h"
#include "paddle/phi/kernels/elementwise_grad_kernel.h"
#include "paddle/phi/kernels/elementwise_kernel.h"

namespace nvgpu {
namespace {

constexpr auto ElementwisePow = binary<ops::elementwise_pow>;
constexpr auto ElementwisePowGrad = binary_grad<ops::elementwise_pow_grad>;

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(elementwise_pow, ElementwisePow, kInexact, kIndices) {}
NVGPU_VIEW_KERNEL(elementwise_pow_grad, ElementwisePowGrad, kInexact, kIndices) {}
