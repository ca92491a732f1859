#include "backends/gpu/register/math/binary_grad.h"
#include "headers/math/division_kernel.h"
#include "paddle/phi/kernels/elementwise_grad_kernel.h"
#include "paddle/phi/kernels/elementwise_kernel.h"

namespace nvgpu {
namespace {

constexpr auto TruncDivide = binary<ops::trunc_divide>;
constexpr auto FloorDivide = binary<ops::floor_divide>;
constexpr auto Remainder = binary<ops::remainder>;
constexpr auto RemainderGrad = binary_grad<ops::remainder_grad>;

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(trunc_divide, TruncDivide, kReals) {}
NVGPU_VIEW_KERNEL(floor_divide, FloorDivide, kReals) {}
NVGPU_VIEW_KERNEL(remainder, Remainder, kNumbers) {}
NVGPU_VIEW_KERNEL(remainder_grad, RemainderGrad, kFloats, kIndices) {}
