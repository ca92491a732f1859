#include "backends/gpu/register/elementwise.h"
#include "headers/math/where_kernel.h"
#include "paddle/phi/kernels/masked_fill_grad_kernel.h"
#include "paddle/phi/kernels/masked_fill_kernel.h"
#include "paddle/phi/kernels/where_grad_kernel.h"
#include "paddle/phi/kernels/where_kernel.h"

namespace nvgpu {
namespace {

void Where(Call& call, const Tensor& condition, const Tensor& x, const Tensor& y, Tensor* out) {
  const View mask = view(condition), first = view(x), second = view(y);
  ops::where(call, mask, first, second, call.allocate_like(out, condition));
}

void WhereGrad(Call& call, const Tensor& condition, const Tensor&, const Tensor&,
               const Tensor& dout, Tensor* dx, Tensor* dy) {
  ops::where_grad(call, view(condition), view(dout), call.allocate_like_if_wanted(dx, dout),
                  call.allocate_like_if_wanted(dy, dout));
}

void MaskedFill(Call& call, const Tensor& x, const Tensor& mask, const Tensor& value, Tensor* out) {
  const View input = view(x), chosen = view(mask), filler = view(value);
  ops::masked_fill(call, input, chosen, filler,
                   call.allocate_like(out, layout_model(x, mask, out)));
}

void MaskedFillGrad(Call& call, const Tensor& x, const Tensor& mask, const Tensor& value,
                    const Tensor& dout, Tensor* dx, Tensor* dvalue) {
  WhereGrad(call, mask, value, x, dout, dvalue, dx);
}

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(where, Where, kAllTypes) { kernel->InputAt(0).SetDataType(phi::DataType::BOOL); }
NVGPU_VIEW_KERNEL(where_grad, WhereGrad, kAllTypes) {
  kernel->InputAt(0).SetDataType(phi::DataType::BOOL);
}
NVGPU_VIEW_KERNEL(masked_fill, MaskedFill, kAllTypes) {
  kernel->InputAt(1).SetDataType(phi::DataType::BOOL);
}
NVGPU_VIEW_KERNEL(masked_fill_grad, MaskedFillGrad, kAllTypes) {
  kernel->InputAt(1).SetDataType(phi::DataType::BOOL);
}
