#include "backends/gpu/register/optim/in_place.h"
#include "backends/gpu/register/undeclared.h"
#include "headers/indexing/selection_kernel.h"
#include "headers/optim/sgd_kernel.h"
#include "paddle/phi/kernels/lars_momentum_kernel.h"
#include "paddle/phi/kernels/merged_momentum_kernel.h"
#include "paddle/phi/kernels/momentum_kernel.h"
#include "paddle/phi/kernels/sgd_kernel.h"

namespace nvgpu {
namespace {

void SGDDense(Call& call, const Tensor& param, const Tensor& learning_rate, const Tensor& grad,
              const OptionalTensor& master, bool multi_precision, Tensor* param_out,
              Tensor* master_out) {
  const ops::SgdSlot slot{parameter(call, param, grad, learning_rate, master.get_ptr(),
                                    multi_precision, param_out, master_out)};
  ops::sgd(call, {slot});
}

double l2_decay(const std::string& method, float coefficient) {
  return method == "l2_decay" ? coefficient : 0;
}

void MomentumDense(Call& call, const Tensor& param, const Tensor& grad, const Tensor& velocity,
                   const Tensor& learning_rate, const OptionalTensor& master, float mu,
                   bool nesterov, const std::string& regularization, float coefficient,
                   bool multi_precision, float grad_scale, Tensor* param_out, Tensor* velocity_out,
                   Tensor* master_out) {
  const ops::MomentumSlot slot{parameter(call, param, grad, learning_rate, master.get_ptr(),
                                         multi_precision, param_out, master_out),
                               updated(call, velocity, velocity_out),
                               l2_decay(regularization, coefficient)};
  ops::momentum(call, {slot}, mu, nesterov, grad_scale);
}

// `grad` is that of the parts along `axis` that `index` names, and all others have a gradient of 0.
void SparseMomentum(Call& call, const Tensor& param, const Tensor& grad, const Tensor& velocity,
                    const Tensor& index, const Tensor& learning_rate, const OptionalTensor& master,
                    float mu, const phi::Scalar& axis, bool nesterov,
                    const std::string& regularization, float coefficient, bool multi_precision,
                    float grad_scale, Tensor* param_out, Tensor* velocity_out, Tensor* master_out) {
  const Dims shape = shape_of(param);
  const Selection selection{axis.to<int>(), {index.numel()}, {view(index).flatten()}};
  require(selection.axis >= 0 && selection.axis < shape.size(), "axis ", selection.axis,
          " is not one of a parameter of shape ", shape);
  require(shape_of(grad) == selection.result_shape(shape), "grad must have shape ",
          selection.result_shape(shape), ", not ", shape_of(grad));
  Tensor whole;
  ops::select_grad(call, view(grad), selection, call.allocate(&whole, shape, view(grad).dtype));
  MomentumDense(call, param, whole, velocity, learning_rate, master, mu, nesterov, regularization,
                coefficient, multi_precision, grad_scale, param_out, velocity_out, master_out);
  // A wide parameter is its own master weight.
  if (multi_precision && master_out && !is_half(view(param).dtype)) {
    updated(call, *param_out, master_out);
  }
}

void MergedMomentum(Call& call, const Tensors& params, const Tensors& grads,
                    const Tensors& velocities, const Tensors& learning_rates,
                    const OptionalTensors& masters, float mu, bool nesterov,
                    const std::vector<std::string>& regularizations,
                    const std::vector<float>& coefficients, bool multi_precision, float grad_scale,
                    Outputs params_out, Outputs velocities_out, Outputs masters_out) {
  require_one_each(params, grads, velocities, params_out, velocities_out);
  if (!regularizations.empty()) require_one_each(params, regularizations, coefficients);
  std::vector<ops::MomentumSlot> slots;
  slots.reserve(params.size());
  for (size_t i = 0; i < params.size(); ++i) {
    slots.push_back(
        {parameter(call, *params[i], *grads[i], shared_or_own(learning_rates, i, params.size()),
                   entry(masters, i), multi_precision, params_out[i], entry(masters_out, i)),
         updated(call, *velocities[i], velocities_out[i]),
         regularizations.empty() ? 0 : l2_decay(regularizations[i], coefficients[i])});
  }
  ops::momentum(call, slots, mu, nesterov, grad_scale);
}

void LarsMomentum(Call& call, const Tensors& params, const Tensors& velocities,
                  const Tensors& learning_rates, const Tensors& grads,
                  const OptionalTensors& masters, const std::vector<float>& decays, float mu,
                  float trust, float epsilon, bool multi_precision, float grad_scale,
                  Outputs params_out, Outputs velocities_out, Outputs masters_out) {
  require_one_each(params, velocities, grads, decays, params_out, velocities_out);
  std::vector<ops::MomentumSlot> slots;
  for (size_t i = 0; i < params.size(); ++i) {
    // Paddle would have relabelled the half-precision velocity as float32, without widening it.
    const DType dtype = dtype_of(params[i]->dtype());
    require(multi_precision || !is_half(dtype), "a ", dtype, " parameter needs a master weight");
    slots.push_back(
        {parameter(call, *params[i], *grads[i], shared_or_own(learning_rates, i, params.size()),
                   entry(masters, i), multi_precision, params_out[i], entry(masters_out, i)),
         updated(call, *velocities[i], velocities_out[i]), decays[i]});
  }
  ops::lars(call, slots, {mu, trust, epsilon, grad_scale});
}

}  // namespace
}  // namespace nvgpu

NVGPU_KERNEL(sgd, SGDDense, kFloats) {
  nvgpu::states_may_be_wider(kernel_key, kernel);
  nvgpu::input_is_wide(kernel_key, kernel, 1);
}
NVGPU_KERNEL(momentum, MomentumDense, kFloats) { nvgpu::states_may_be_wider(kernel_key, kernel); }
NVGPU_UNDECLARED_KERNEL(sparse_momentum, SparseMomentum, kFloats) {
  nvgpu::states_may_be_wider(kernel_key, kernel);
}
NVGPU_KERNEL(merged_momentum, MergedMomentum, kFloats) {
  nvgpu::states_may_be_wider(kernel_key, kernel);
}
NVGPU_KERNEL(lars_momentum, LarsMomentum, kFloats) {
  nvgpu::states_may_be_wider(kernel_key, kernel);
}
