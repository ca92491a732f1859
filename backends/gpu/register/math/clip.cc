#include "backends/gpu/register/elementwise.h"
#include "headers/math/clip_kernel.h"
#include "paddle/phi/kernels/clip_grad_kernel.h"
#include "paddle/phi/kernels/clip_kernel.h"

namespace nvgpu {
namespace {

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

NVGPU_VIEW_KERNEL(clip, Clip, kFloats, kIndices) {}
NVGPU_VIEW_KERNEL(clip_grad, ClipGrad, kFloats, kIndices) {}
