#include "backends/gpu/register/kernel.h"
#include "headers/loss/ctc_loss_kernel.h"
#include "paddle/phi/kernels/warpctc_grad_kernel.h"
#include "paddle/phi/kernels/warpctc_kernel.h"

namespace nvgpu {
namespace {

void Warpctc(Call& call, const Tensor& logits, const Tensor& labels,
             const OptionalTensor& frame_counts, const OptionalTensor& label_counts, int blank,
             bool /*norm_by_times*/, Tensor* loss, Tensor* slopes) {
  const View x = view(logits);
  require(frame_counts && label_counts, "input_lengths and label_lengths must both be given");
  require(x.rank() == 3, "the input must be [frames, sequences, classes], not ", x.shape);
  ops::ctc_loss(call, x, {view(labels), view(*frame_counts), view(*label_counts), blank},
                call.allocate(loss, {x.shape[1], 1}, x.dtype),
                call.allocate(slopes, x.shape, x.dtype));
}

void WarpctcGrad(Call& call, const Tensor& /*logits*/, const OptionalTensor& frame_counts,
                 const Tensor& slopes, const Tensor& dloss, int /*blank*/, bool norm_by_times,
                 Tensor* dlogits) {
  ops::ctc_loss_grad(call, view(slopes), view(dloss),
                     norm_by_times ? view(frame_counts) : std::nullopt,
                     call.allocate(dlogits, shape_of(slopes)));
}

}  // namespace
}  // namespace nvgpu

NVGPU_KERNEL(warpctc, Warpctc, kFloats) {}
NVGPU_KERNEL(warpctc_grad, WarpctcGrad, kFloats) {}
