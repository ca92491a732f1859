#include "backends/gpu/register/elementwise.h"
#include "headers/loss/pointwise_loss_kernel.h"
#include "headers/math/arithmetic_kernel.h"
#include "headers/math/sum_kernel.h"
#include "headers/tensor/copy_kernel.h"
#include "paddle/phi/kernels/bce_loss_grad_kernel.h"
#include "paddle/phi/kernels/bce_loss_kernel.h"
#include "paddle/phi/kernels/huber_loss_grad_kernel.h"
#include "paddle/phi/kernels/huber_loss_kernel.h"
#include "paddle/phi/kernels/identity_loss_grad_kernel.h"
#include "paddle/phi/kernels/identity_loss_kernel.h"
#include "paddle/phi/kernels/label_smooth_grad_kernel.h"
#include "paddle/phi/kernels/label_smooth_kernel.h"
#include "paddle/phi/kernels/log_loss_grad_kernel.h"
#include "paddle/phi/kernels/log_loss_kernel.h"
#include "paddle/phi/kernels/sigmoid_cross_entropy_with_logits_grad_kernel.h"
#include "paddle/phi/kernels/sigmoid_cross_entropy_with_logits_kernel.h"

namespace nvgpu {
namespace {

template <auto op, class... Attributes>
void loss_grad(Call& call, const Tensor& x, const Tensor& label, const Tensor& dout,
               Attributes... attributes, Tensor* dx) {
  const View incoming = view(dout);
  op(call, view(x), view(label), incoming, attributes..., call.allocate_like(dx, x));
}

constexpr auto BCELoss = binary<ops::bce_loss>;
constexpr auto BCELossGrad = loss_grad<ops::bce_loss_grad>;
constexpr auto LogLoss = binary<ops::log_loss, float>;
constexpr auto LogLossGrad = loss_grad<ops::log_loss_grad, float>;

void SigmoidCrossEntropyWithLogits(Call& call, const Tensor& x, const Tensor& label,
                                   const OptionalTensor& weight, bool normalize, int ignore_index,
                                   Tensor* out) {
  const View logits = view(x);
  ops::sigmoid_cross_entropy(call, logits, {view(label), view(weight), normalize, ignore_index},
                             call.allocate_like(out, x));
}

void SigmoidCrossEntropyWithLogitsGrad(Call& call, const Tensor& x, const Tensor& label,
                                       const OptionalTensor& weight, const Tensor& dout,
                                       bool normalize, int ignore_index, Tensor* dx) {
  const View incoming = view(dout);
  ops::sigmoid_cross_entropy_grad(call, view(x),
                                  {view(label), view(weight), normalize, ignore_index}, incoming,
                                  call.allocate_like(dx, x));
}

void HuberLoss(Call& call, const Tensor& x, const Tensor& label, float delta, Tensor* out,
               Tensor* residual) {
  const View input = view(x);
  ops::huber_loss(call, input, view(label), delta, call.allocate(out, input.shape, input.dtype),
                  call.allocate(residual, input.shape, input.dtype));
}

void HuberLossGrad(Call& call, const Tensor& residual, const Tensor& dout, float delta, Tensor* dx,
                   Tensor* dlabel) {
  ops::huber_loss_grad(call, view(residual), view(dout), delta, call.allocate_if_wanted(dx),
                       call.allocate_if_wanted(dlabel));
}

void LabelSmooth(Call& call, const Tensor& label, const OptionalTensor& prior, float share,
                 Tensor* out) {
  ops::label_smooth(call, view(label), view(prior), share, call.allocate(out));
}

void LabelSmoothGrad(Call& call, const Tensor& dout, float share, Tensor* dlabel) {
  ops::scale(call, view(dout), 1.0 - share, 0, true, call.allocate(dlabel));
}

enum Reduction { kSum, kMean, kNone };

void IdentityLoss(Call& call, const Tensor& x, int reduction, Tensor* out) {
  require(reduction >= kSum && reduction <= kNone, "reduction is ", reduction,
          ", and must be 0 (sum), 1 (mean) or 2 (none)");
  const View input = view(x);
  if (reduction == kNone) return ops::assign(call, input, call.allocate(out));
  const View total = call.allocate(out).reshape(reduced_shape(input.shape, {}));
  (reduction == kSum ? ops::sum : ops::mean)(call, input, total);
}

void IdentityLossGrad(Call& call, const Tensor&, const Tensor& dout, int reduction, Tensor* dx) {
  const View incoming = view(dout);
  (reduction == kMean ? ops::mean_grad : ops::sum_grad)(call, incoming, call.allocate(dx));
}

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(bce_loss, BCELoss, kFloats) {}
NVGPU_VIEW_KERNEL(bce_loss_grad, BCELossGrad, kFloats) {}
NVGPU_KERNEL(log_loss, LogLoss, kFloats) {}
NVGPU_KERNEL(log_loss_grad, LogLossGrad, kFloats) {}
NVGPU_VIEW_KERNEL(sigmoid_cross_entropy_with_logits, SigmoidCrossEntropyWithLogits, kFloats) {}
NVGPU_VIEW_KERNEL(sigmoid_cross_entropy_with_logits_grad, SigmoidCrossEntropyWithLogitsGrad,
                  kFloats) {}
NVGPU_VIEW_KERNEL(huber_loss, HuberLoss, kFloats) {}
NVGPU_VIEW_KERNEL(huber_loss_grad, HuberLossGrad, kFloats) {}
NVGPU_KERNEL(label_smooth, LabelSmooth, kFloats) {}
NVGPU_KERNEL(label_smooth_grad, LabelSmoothGrad, kFloats) {}
NVGPU_KERNEL(identity_loss, IdentityLoss, kFloats) {}
NVGPU_KERNEL(identity_loss_grad, IdentityLossGrad, kFloats) {}
