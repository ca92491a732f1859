#include "backends/gpu/register/optim/in_place.h"
#include "headers/optim/gradients_kernel.h"
#include "paddle/phi/kernels/amp_kernel.h"

namespace nvgpu {
namespace {

void CheckFiniteAndUnscale(Call& call, const Tensors& xs, const Tensor& scale, Outputs outs,
                           Tensor* found) {
  require_one_each(xs, outs);
  const std::vector<View> inputs = views(xs);
  std::vector<View> results;
  results.reserve(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    results.push_back(call.allocate(outs[i], inputs[i].shape, inputs[i].dtype));
  }
  ops::check_finite_and_unscale(call, inputs, view(scale), results,
                                call.allocate(found, {1}, DType::kBool));
}

void UpdateLossScaling(Call& call, const Tensors& xs, const Tensor& found, const Tensor& scale,
                       const Tensor& good_steps, const Tensor& bad_steps, int good_steps_to_grow,
                       int bad_steps_to_shrink, float growth, float shrinkage,
                       const phi::Scalar& stop_update, Outputs outs, Tensor* scale_out,
                       Tensor* good_steps_out, Tensor* bad_steps_out) {
  require_one_each(xs, outs);
  std::vector<View> gradients;
  gradients.reserve(xs.size());
  for (size_t i = 0; i < xs.size(); ++i) gradients.push_back(updated(call, *xs[i], outs[i]));
  ops::zero_each(call, gradients, view(found));

  const View states[] = {updated(call, scale, scale_out), updated(call, good_steps, good_steps_out),
                         updated(call, bad_steps, bad_steps_out)};
  if (stop_update.to<bool>()) return;
  ops::update_loss_scaling(call, view(found),
                           {good_steps_to_grow, bad_steps_to_shrink, growth, shrinkage}, states[0],
                           states[1], states[2]);
}

}  // namespace
}  // namespace nvgpu

NVGPU_KERNEL(check_finite_and_unscale, CheckFiniteAndUnscale, kFloats) {
  kernel->OutputAt(1).SetDataType(phi::DataType::BOOL);
}
NVGPU_KERNEL(update_loss_scaling, UpdateLossScaling, kFloats) {
  nvgpu::states_may_be_wider(kernel_key, kernel);
  for (const int count : {2, 3}) kernel->OutputAt(count).SetDataType(phi::DataType::INT32);
}
