#include "backends/gpu/register/math/binary_grad.h"
#include "headers/math/extremum_kernel.h"
#include "paddle/phi/kernels/elementwise_grad_kernel.h"
#include "paddle/phi/kernels/elementwise_kernel.h"

namespace nvgpu {
namespace {

constexpr auto Maximum = binary<ops::maximum>;
constexpr auto Minimum = binary<ops::minimum>;
constexpr auto FMax = binary<ops::fmax>;
constexpr auto FMin = binary<ops::fmin>;
constexpr auto MaximumGrad = binary_grad<ops::maximum_grad>;
constexpr auto MinimumGrad = binary_grad<ops::minimum_grad>;
constexpr auto ElementwiseFMaxGrad = binary_grad<ops::fmax_grad>;
constexpr auto ElementwiseFMinGrad = binary_grad<ops::fmin_grad>;

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(maximum, Maximum, kFloats, kIndices) {}
NVGPU_VIEW_KERNEL(minimum, Minimum, kFloats, kIndices) {}
NVGPU_VIEW_KERNEL(fmax, FMax, kFloats, kIndices) {}
NVGPU_VIEW_KERNEL(fmin, FMin, kFloats, kIndices) {}
NVGPU_VIEW_KERNEL(maximum_grad, MaximumGrad, kFloats, kIndices) {}
NVGPU_VIEW_KERNEL(minimum_grad, MinimumGrad, kFloats, kIndices) {}
NVGPU_VIEW_KERNEL(fmax_grad, ElementwiseFMaxGrad, kFloats, kIndices) {}
NVGPU_VIEW_KERNEL(fmin_grad, ElementwiseFMinGrad, kFloats, kIndices) {}
