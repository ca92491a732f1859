#include "backends/gpu/register/kernel.h"
#include "headers/nn/many_class_loss_kernel.h"
#include "paddle/phi/kernels/hsigmoid_loss_grad_kernel.h"
#include "paddle/phi/kernels/hsigmoid_loss_kernel.h"
#include "paddle/phi/kernels/margin_cross_entropy_grad_kernel.h"
#include "paddle/phi/kernels/margin_cross_entropy_kernel.h"

namespace nvgpu {
namespace {

// The last output once held weights fetched from a parameter server. Paddle leaves it empty too.
void HSigmoidLoss(Call& call, const Tensor& x, const Tensor& label, const Tensor& weight,
                  const OptionalTensor& bias, const OptionalTensor& nodes,
                  const OptionalTensor& turns, int classes, bool /*is_sparse*/, Tensor* loss,
                  Tensor* logits, Tensor* /*weight_out*/) {
  const View input = view(x);
  const ops::TreePaths paths{view(label), classes, view(nodes), view(turns)};
  const int64_t rows = input.at_least_1d().shape[0];
  ops::hsigmoid_loss(call, input, view(weight), view(bias), paths,
                     call.allocate(loss, {rows, 1}, input.dtype),
                     call.allocate(logits, {rows, paths.depth()}, input.dtype));
}

void HSigmoidLossGrad(Call& call, const Tensor& x, const Tensor& weight, const Tensor& label,
                      const OptionalTensor& nodes, const OptionalTensor& turns,
                      const OptionalTensor& bias, const Tensor& logits, const Tensor& dloss,
                      int classes, bool /*is_sparse*/, Tensor* dx, Tensor* dweight, Tensor* dbias) {
  ops::hsigmoid_loss_grad(
      call, view(x), view(weight), {view(label), classes, view(nodes), view(turns)}, view(logits),
      view(dloss), call.allocate_if_wanted(dx), call.allocate_if_wanted(dweight),
      call.allocate_if_wanted(bias ? dbias : nullptr));
}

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

NVGPU_KERNEL(hsigmoid_loss, HSigmoidLoss, NVGPU_FLOATS) {}
NVGPU_KERNEL(hsigmoid_loss_grad, HSigmoidLossGrad, NVGPU_FLOATS) {}
NVGPU_KERNEL(margin_cross_entropy, MarginCrossEntropy, NVGPU_FLOATS) {}
NVGPU_KERNEL(margin_cross_entropy_grad, MarginCrossEntropyGrad, NVGPU_FLOATS) {}
