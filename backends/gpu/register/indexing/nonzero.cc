#include "backends/gpu/register/undeclared.h"
#include "headers/indexing/nonzero_kernel.h"
#include "paddle/phi/kernels/masked_select_grad_kernel.h"
#include "paddle/phi/kernels/masked_select_kernel.h"
#include "paddle/phi/kernels/nonzero_kernel.h"

namespace nvgpu {
namespace {

void NonZero(Call& call, const Tensor& x, Tensor* out) {
  ops::nonzero(call, view(x), call.allocate_later(out));
}

void RestrictNonZero(Call& call, const Tensor& x, int64_t count, Tensor* out) {
  require(count >= 0, "total_true_num is ", count);
  ops::nonzero(call, view(x), call.allocate_later(out), count);
}

void MaskedSelect(Call& call, const Tensor& x, const Tensor& mask, Tensor* out) {
  ops::masked_select(call, view(x), view(mask), call.allocate_later(out));
}

void MaskedSelectGrad(Call& call, const Tensor& x, const Tensor& mask, const Tensor& dout,
                      Tensor* dx) {
  const View incoming = view(dout);
  ops::masked_select_grad(call, view(mask), incoming, call.allocate(dx, shape_of(x)));
}

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(nonzero, NonZero, kAllTypes) {
  kernel->OutputAt(0).SetDataType(phi::DataType::INT64);
}
NVGPU_UNDECLARED_VIEW_KERNEL(restrict_nonzero, RestrictNonZero, kAllTypes) {
  outputs_are(kernel, phi::DataType::INT64, {0});
}
NVGPU_VIEW_KERNEL(masked_select, MaskedSelect, kAllTypes) {
  kernel->InputAt(1).SetDataType(phi::DataType::BOOL);
}
NVGPU_VIEW_KERNEL(masked_select_grad, MaskedSelectGrad, kAllTypes) {}
