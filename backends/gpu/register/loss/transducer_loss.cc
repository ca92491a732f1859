#include "backends/gpu/register/kernel.h"
#include "headers/loss/transducer_loss_kernel.h"
#include "paddle/phi/kernels/warprnnt_grad_kernel.h"
#include "paddle/phi/kernels/warprnnt_kernel.h"

namespace nvgpu {
namespace {

void Warprnnt(Call& call, const Tensor& log_probs, const Tensor& labels, const Tensor& frame_counts,
              const Tensor& label_counts, int blank, float fast_emit, Tensor* loss,
              Tensor* slopes) {
  const View x = view(log_probs);
  require(x.rank() == 4, "the input must be [sequences, frames, labels + 1, classes], not ",
          x.shape);
  ops::transducer_loss(call, x, {view(labels), view(frame_counts), view(label_counts), blank},
                       fast_emit, call.allocate(loss, {x.shape[0]}, x.dtype),
                       call.allocate(slopes, x.shape, x.dtype));
}

void WarprnntGrad(Call& call, const Tensor& /*log_probs*/, const Tensor& /*frame_counts*/,
                  const Tensor& slopes, const Tensor& dloss, int /*blank*/, float /*fast_emit*/,
                  Tensor* dlog_probs) {
  ops::transducer_loss_grad(call, view(slopes), view(dloss),
                            call.allocate(dlog_probs, shape_of(slopes)));
}

}  // namespace
}  // namespace nvgpu

NVGPU_KERNEL(warprnnt, Warprnnt, kFloats) {}
NVGPU_KERNEL(warprnnt_grad, WarprnntGrad, kFloats) {}
