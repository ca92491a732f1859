#include "backends/gpu/register/elementwise.h"
#include "headers/loss/kldiv_loss_kernel.h"
#include "paddle/phi/kernels/kldiv_loss_grad_kernel.h"
#include "paddle/phi/kernels/kldiv_loss_kernel.h"

namespace nvgpu {
namespace {

constexpr auto KLDivLoss = binary<ops::kldiv_loss, const std::string&, bool>;

void KLDivLossGrad(Call& call, const Tensor&, const Tensor& label, const Tensor& dout,
                   const std::string& reduction, bool log_target, Tensor* dx) {
  ops::kldiv_loss_grad(call, view(label), view(dout), reduction, log_target,
                       call.allocate_like(dx, label));
}

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(kldiv_loss, KLDivLoss, kFloats) {}
NVGPU_VIEW_KERNEL(kldiv_loss_grad, KLDivLossGrad, kFloats) {}
