#include "backends/gpu/register/kernel.h"
#include "headers/loss/hsigmoid_loss_kernel.h"
#include "paddle/phi/kernels/hsigmoid_loss_grad_kernel.h"
#include "paddle/phi/kernels/hsigmoid_loss_kernel.h"

namespace nvgpu {
namespace {

// The last output once held weights fetched from a parameter server. Paddle leaves it empty too.
void HSigmoidLoss(Call& call, const Tensor& x, const Tensor& label, const Tensor& weight,
                  const OptionalTensor& bias, const OptionalTensor& nodes,
                  const OptionalTensor& turns, int classes, bool /*is_sparse*/, Tensor* loss,
                  Tensor* costs, Tensor* /*weight_out*/) {
  const View input = view(x);
  const ops::TreePaths paths{view(label), classes, view(nodes), view(turns)};
  const int64_t rows = input.at_least_1d().shape[0];
  ops::hsigmoid_loss(call, input, view(weight), view(bias), paths,
                     call.allocate(loss, {rows, 1}, input.dtype),
                     call.allocate(costs, {rows, paths.depth()}, input.dtype));
}

void HSigmoidLossGrad(Call& call, const Tensor& x, const Tensor& weight, const Tensor& label,
                      const OptionalTensor& nodes, const OptionalTensor& turns,
                      const OptionalTensor& bias, const Tensor& costs, const Tensor& dloss,
                      int classes, bool /*is_sparse*/, Tensor* dx, Tensor* dweight, Tensor* dbias) {
  ops::hsigmoid_loss_grad(
      call, view(x), view(weight), {view(label), classes, view(nodes), view(turns)}, view(costs),
      view(dloss), call.allocate_if_wanted(dx), call.allocate_if_wanted(dweight),
      call.allocate_if_wanted(bias ? dbias : nullptr));
}

}  // namespace
}  // namespace nvgpu

NVGPU_KERNEL(hsigmoid_loss, HSigmoidLoss, kFloats) {}
NVGPU_KERNEL(hsigmoid_loss_grad, HSigmoidLossGrad, kFloats) {}
