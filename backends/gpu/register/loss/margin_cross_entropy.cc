#include "backends/gpu/register/kernel.h"
#include "headers/loss/margin_cross_entropy_kernel.h"
#include "paddle/phi/kernels/margin_cross_entropy_grad_kernel.h"
#include "paddle/phi/kernels/margin_cross_entropy_kernel.h"

namespace nvgpu {
namespace {

void MarginCrossEntropy(Call& call, const Tensor& cosines, const Tensor& label,
                        bool /*return_softmax*/, int /*ring*/, int /*rank*/, int ranks,
                        float margin1, float margin2, float margin3, float scale, Tensor* softmax,
                        Tensor* loss) {
  if (ranks > 1) {
    fail(ErrorKind::kUnsupported, "the classes cannot be split over ", ranks,
         " processes; give each all of them, and pass group=False");
  }
  const View x = view(cosines);
  require(x.rank() > 0, "the logits must have an axis of classes");
  ops::margin_cross_entropy(call, x, view(label), {margin1, margin2, margin3, scale},
                            call.allocate(softmax, x.shape, x.dtype),
                            call.allocate(loss, x.shape.with(x.rank() - 1, 1), x.dtype));
}

void MarginCrossEntropyGrad(Call& call, const Tensor& cosines, const Tensor& label,
                            const Tensor& softmax, const Tensor& dloss, bool /*return_softmax*/,
                            int /*ring*/, int /*rank*/, int /*ranks*/, float margin1, float margin2,
                            float margin3, float scale, Tensor* dcosines) {
  const View probabilities = view(softmax);
  ops::margin_cross_entropy_grad(call, view(cosines), view(label), probabilities, view(dloss),
                                 {margin1, margin2, margin3, scale}, call.allocate(dcosines));
}

}  // namespace
}  // namespace nvgpu

NVGPU_KERNEL(margin_cross_entropy, MarginCrossEntropy, kFloats) {}
NVGPU_KERNEL(margin_cross_entropy_grad, MarginCrossEntropyGrad, kFloats) {}
