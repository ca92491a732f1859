#include "backends/gpu/register/elementwise.h"
#include "headers/math/rounding_kernel.h"
#include "paddle/phi/kernels/activation_grad_kernel.h"
#include "paddle/phi/kernels/activation_kernel.h"
#include "paddle/phi/kernels/clip_grad_kernel.h"
#include "paddle/phi/kernels/clip_kernel.h"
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

void Clip(Call& call, const Tensor& x, const phi::Scalar& min, const phi::Scalar& max,
          Tensor* out) {
  const Scalar low = scalar(min), high = scalar(max);
  require(low.real <= high.real, "max must be at least min, but min is ", low.real, " and max is ",
          high.real);
  const View input = view(x);
  ops::clip(call, input, low, high, call.allocate_like(out, x));
}
constexpr auto ClipGrad = binary<ops::clip_grad, const phi::Scalar&, const phi::Scalar&>;

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(floor, Floor, NVGPU_REALS) {}
NVGPU_VIEW_KERNEL(floor_grad, FloorGrad, NVGPU_REALS) {}
NVGPU_VIEW_KERNEL(ceil, Ceil, NVGPU_REALS) {}
NVGPU_VIEW_KERNEL(ceil_grad, CeilGrad, NVGPU_REALS) {}
NVGPU_VIEW_KERNEL(trunc, Trunc, NVGPU_FLOATS, NVGPU_INDICES) {}
NVGPU_VIEW_KERNEL(trunc_grad, TruncGrad, NVGPU_FLOATS, NVGPU_INDICES) {}
NVGPU_VIEW_KERNEL(rint, Rint, NVGPU_FLOATS, NVGPU_INDICES) {}
NVGPU_VIEW_KERNEL(rint_grad, RintGrad, NVGPU_FLOATS, NVGPU_INDICES) {}
NVGPU_VIEW_KERNEL(round, Round, NVGPU_INEXACT, NVGPU_INDICES) {}
NVGPU_VIEW_KERNEL(round_grad, RoundGrad, NVGPU_INEXACT, NVGPU_INDICES) {}
NVGPU_VIEW_KERNEL(clip, Clip, NVGPU_FLOATS, NVGPU_INDICES) {}
NVGPU_VIEW_KERNEL(clip_grad, ClipGrad, NVGPU_FLOATS, NVGPU_INDICES) {}
NVGPU_VIEW_KERNEL(nextafter, Nextafter, NVGPU_FLOATS) {}
