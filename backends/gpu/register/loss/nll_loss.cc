#include "backends/gpu/register/kernel.h"
#include "headers/loss/nll_loss_kernel.h"
#include "paddle/phi/kernels/nll_loss_grad_kernel.h"
#include "paddle/phi/kernels/nll_loss_kernel.h"

namespace nvgpu {
namespace {

ops::LossReduction reduction_named(const std::string& name) {
  if (name == "none") return ops::LossReduction::kNone;
  if (name == "sum") return ops::LossReduction::kSum;
  require(name == "mean", "the reduction must be none, sum or mean, not ", name);
  return ops::LossReduction::kMean;
}

void NllLossRaw(Call& call, const Tensor& x, const Tensor& label, const OptionalTensor& weight,
                int64_t ignore_index, const std::string& reduction, Tensor* out,
                Tensor* total_weight) {
  // In float16 a total weight would overflow at one 256 x 256 image.
  const DType wide = compute_dtype(dtype_of(x.dtype()));
  ops::nll_loss(call, view(x), view(label), view(weight), ignore_index, reduction_named(reduction),
                call.allocate(out), call.allocate(total_weight, {}, wide));
}

void NllLossGrad(Call& call, const Tensor& x, const Tensor& label, const OptionalTensor& weight,
                 const Tensor& total_weight, const Tensor& dout, int64_t ignore_index,
                 const std::string& reduction, Tensor* dx) {
  ops::nll_loss_grad(call, view(label), view(weight), view(total_weight), view(dout), ignore_index,
                     reduction_named(reduction), call.allocate(dx, shape_of(x)));
}

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(nll_loss, NllLossRaw, kFloats) { nvgpu::output_dtype_varies(kernel, 1); }
NVGPU_VIEW_KERNEL(nll_loss_grad, NllLossGrad, kFloats) {}
