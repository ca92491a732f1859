#include "backends/gpu/register/elementwise.h"
#include "headers/math/gammaincc_kernel.h"
#include "paddle/phi/kernels/gammaincc_grad_kernel.h"
#include "paddle/phi/kernels/gammaincc_kernel.h"

namespace nvgpu {
namespace {

constexpr auto Gammaincc = binary<ops::gammaincc>;

void GammainccGrad(Call& call, const Tensor& a, const Tensor& x, const Tensor& dout, Tensor* dx) {
  if (!dx) return;  // only `a` wanted one, and it has none
  ops::gammaincc_grad(call, view(a), view(x), view(dout), call.allocate(dx, shape_of(x)));
}

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(gammaincc, Gammaincc, kFloats) {}
NVGPU_VIEW_KERNEL(gammaincc_grad, GammainccGrad, kFloats) {}
