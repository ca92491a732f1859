#include "backends/gpu/register/elementwise.h"
#include "headers/math/lerp_kernel.h"
#include "paddle/phi/kernels/lerp_grad_kernel.h"
#include "paddle/phi/kernels/lerp_kernel.h"

namespace nvgpu {
namespace {

void Lerp(Call& call, const Tensor& x, const Tensor& y, const Tensor& weight, Tensor* out) {
  const View start = view(x), end = view(y), share = view(weight);
  ops::lerp(call, start, end, share, call.allocate_like(out, layout_model(x, y, out)));
}

void LerpGrad(Call& call, const Tensor&, const Tensor&, const Tensor& weight, const Tensor&,
              const Tensor& dout, Tensor* dx, Tensor* dy) {
  ops::lerp_grad(call, view(weight), view(dout), call.allocate_like_if_wanted(dx, dout),
                 call.allocate_like_if_wanted(dy, dout));
}

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(lerp, Lerp, kFloats) {}
NVGPU_VIEW_KERNEL(lerp_grad, LerpGrad, kFloats) {}
