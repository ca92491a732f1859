#include "backends/gpu/register/elementwise.h"
#include "headers/math/rounding_kernel.h"
#include "paddle/phi/kernels/activation_grad_kernel.h"
#include "paddle/phi/kernels/activation_kernel.h"
#include "paddle/phi/kernels/elementwise_kernel.h"
#include "paddle/phi/kernels/trunc_grad_kernel.h"
#include "paddle/phi/kernels/trunc_kernel.h"

namespace phi {
template <class T, class Context>
void RintKernel(const Context&, const DenseTensor& x, DenseTensor* out);
}  // namespace phi

namespace nvgpu {
namespace {

constexpr auto Floor = unary<ops::floor>;
constexpr auto Ceil = unary<ops::ceil>;
constexpr auto Trunc = unary<ops::trunc>;
constexpr auto Rint = unary<ops::rint>;
constexpr auto Round = unary<ops::round, int>;
constexpr auto Nextafter = binary<ops::nextafter>;

void step_grad(Call& call, const Tensor&, Tensor* dx) { ops::step_grad(call, call.allocate(dx)); }
constexpr auto FloorGrad = step_grad;
constexpr auto CeilGrad = step_grad;
constexpr auto TruncGrad = step_grad;
constexpr auto RintGrad = step_grad;
constexpr auto RoundGrad = step_grad;

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(floor, Floor, kReals) {}
NVGPU_VIEW_KERNEL(floor_grad, FloorGrad, kReals) {}
NVGPU_VIEW_KERNEL(ceil, Ceil, kReals) {}
NVGPU_VIEW_KERNEL(ceil_grad, CeilGrad, kReals) {}
NVGPU_VIEW_KERNEL(trunc, Trunc, kFloats, kIndices) {}
NVGPU_VIEW_KERNEL(trunc_grad, TruncGrad, kFloats, kIndices) {}
NVGPU_VIEW_KERNEL(rint, Rint, kFloats, kIndices) {}
NVGPU_VIEW_KERNEL(rint_grad, RintGrad, kFloats, kIndices) {}
NVGPU_VIEW_KERNEL(round, Round, kInexact, kIndices) {}
NVGPU_VIEW_KERNEL(round_grad, RoundGrad, kInexact, kIndices) {}
NVGPU_VIEW_KERNEL(nextafter, Nextafter, kFloats) {}
