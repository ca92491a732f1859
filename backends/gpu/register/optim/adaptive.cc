#include "backends/gpu/register/optim/in_place.h"
#include "headers/optim/adaptive_kernel.h"
#include "paddle/phi/kernels/adadelta_kernel.h"
#include "paddle/phi/kernels/adagrad_kernel.h"
#include "paddle/phi/kernels/adamax_kernel.h"
#include "paddle/phi/kernels/decayed_adagrad_kernel.h"
#include "paddle/phi/kernels/nadam_kernel.h"
#include "paddle/phi/kernels/radam_kernel.h"
#include "paddle/phi/kernels/rmsprop_kernel.h"
#include "paddle/phi/kernels/rprop_kernel.h"

namespace nvgpu {
namespace {

void AdagradDense(Call& call, const Tensor& param, const Tensor& grad, const Tensor& squares,
                  const Tensor& learning_rate, const OptionalTensor& master, float epsilon,
                  bool multi_precision, Tensor* param_out, Tensor* squares_out,
                  Tensor* master_out) {
  const ops::AdagradSlot slot{parameter(call, param, grad, learning_rate, master.get_ptr(),
                                        multi_precision, param_out, master_out),
                              updated(call, squares, squares_out)};
  ops::adagrad(call, {slot}, /*kept=*/1, /*added=*/1, epsilon);
}

void DecayedAdagradDense(Call& call, const Tensor& param, const Tensor& grad, const Tensor& squares,
                         const Tensor& learning_rate, float decay, float epsilon, Tensor* param_out,
                         Tensor* squares_out) {
  const ops::AdagradSlot slot{
      parameter(call, param, grad, learning_rate, nullptr, false, param_out, nullptr),
      updated(call, squares, squares_out)};
  ops::adagrad(call, {slot}, decay, 1.0 - decay, epsilon);
}

void Adadelta(Call& call, const Tensor& param, const Tensor& grad, const Tensor& grad_squares,
              const Tensor& step_squares, const Tensor& learning_rate, const OptionalTensor& master,
              float rho, float epsilon, bool multi_precision, Tensor* param_out,
              Tensor* grad_squares_out, Tensor* step_squares_out, Tensor* master_out) {
  const ops::AdadeltaSlot slot{parameter(call, param, grad, learning_rate, master.get_ptr(),
                                         multi_precision, param_out, master_out),
                               updated(call, grad_squares, grad_squares_out),
                               updated(call, step_squares, step_squares_out)};
  ops::adadelta(call, {slot}, rho, epsilon);
}

void RmspropDense(Call& call, const Tensor& param, const Tensor& mean_square, const Tensor& grad,
                  const Tensor& velocity, const Tensor& learning_rate,
                  const OptionalTensor& mean_grad, const OptionalTensor& master, float epsilon,
                  float rho, float momentum, bool centered, bool multi_precision, Tensor* param_out,
                  Tensor* velocity_out, Tensor* mean_square_out, Tensor* mean_grad_out,
                  Tensor* master_out) {
  const ops::RmsPropSlot slot{
      parameter(call, param, grad, learning_rate, master.get_ptr(), multi_precision, param_out,
                master_out),
      updated(call, mean_square, mean_square_out), updated(call, velocity, velocity_out),
      updated_if(centered, "mean_grad", call, mean_grad.get_ptr(), mean_grad_out)};
  ops::rmsprop(call, {slot}, rho, momentum, epsilon);
}

void Rprop(Call& call, const Tensor& param, const Tensor& grad, const Tensor& previous,
           const Tensor& lengths, const OptionalTensor& master, const Tensor& range,
           const Tensor& etas, bool multi_precision, Tensor* param_out, Tensor* previous_out,
           Tensor* lengths_out, Tensor* master_out) {
  ops::Parameter weights = parameter(call, param, grad, lengths, master.get_ptr(), multi_precision,
                                     param_out, master_out);
  weights.learning_rate = updated(call, lengths, lengths_out);
  ops::rprop(call, weights, updated(call, previous, previous_out), view(range), view(etas));
}

void Adamax(Call& call, const Tensor& param, const Tensor& grad, const Tensor& learning_rate,
            const Tensor& moment, const Tensor& peak, const Tensor& beta1_power,
            const OptionalTensor& master, float beta1, float beta2, float epsilon,
            bool multi_precision, Tensor* param_out, Tensor* moment_out, Tensor* peak_out,
            Tensor* master_out) {
  const ops::AdamaxSlot slot{parameter(call, param, grad, learning_rate, master.get_ptr(),
                                       multi_precision, param_out, master_out),
                             updated(call, moment, moment_out), updated(call, peak, peak_out),
                             view(beta1_power)};
  ops::adamax(call, {slot}, {beta1, beta2, epsilon});
}

void NAdam(Call& call, const Tensor& param, const Tensor& grad, const Tensor& learning_rate,
           const Tensor& decay_power, const Tensor& beta2_power, const Tensor& mu_product,
           const Tensor& moment1, const Tensor& moment2, const OptionalTensor& master, float beta1,
           float beta2, float epsilon, float momentum_decay, bool multi_precision,
           Tensor* param_out, Tensor* decay_power_out, Tensor* beta2_power_out,
           Tensor* mu_product_out, Tensor* moment1_out, Tensor* moment2_out, Tensor* master_out) {
  const ops::NadamSlot slot{parameter(call, param, grad, learning_rate, master.get_ptr(),
                                      multi_precision, param_out, master_out),
                            updated(call, decay_power, decay_power_out),
                            updated(call, beta2_power, beta2_power_out),
                            updated(call, mu_product, mu_product_out),
                            updated(call, moment1, moment1_out),
                            updated(call, moment2, moment2_out)};
  ops::nadam(call, {slot}, {beta1, beta2, epsilon}, momentum_decay);
}

void RAdam(Call& call, const Tensor& param, const Tensor& grad, const Tensor& learning_rate,
           const Tensor& beta1_power, const Tensor& beta2_power, const Tensor& rho,
           const Tensor& moment1, const Tensor& moment2, const OptionalTensor& master, float beta1,
           float beta2, float epsilon, bool multi_precision, Tensor* param_out,
           Tensor* beta1_power_out, Tensor* beta2_power_out, Tensor* rho_out, Tensor* moment1_out,
           Tensor* moment2_out, Tensor* master_out) {
  const ops::RadamSlot slot{parameter(call, param, grad, learning_rate, master.get_ptr(),
                                      multi_precision, param_out, master_out),
                            updated(call, beta1_power, beta1_power_out),
                            updated(call, beta2_power, beta2_power_out),
                            updated(call, rho, rho_out),
                            updated(call, moment1, moment1_out),
                            updated(call, moment2, moment2_out)};
  ops::radam(call, {slot}, {beta1, beta2, epsilon});
}

}  // namespace
}  // namespace nvgpu

NVGPU_KERNEL(adagrad, AdagradDense, kFloats) { nvgpu::states_may_be_wider(kernel_key, kernel); }
NVGPU_KERNEL(decayed_adagrad, DecayedAdagradDense, kFloats) {
  nvgpu::states_may_be_wider(kernel_key, kernel);
}
NVGPU_KERNEL(adadelta, Adadelta, kFloats) { nvgpu::states_may_be_wider(kernel_key, kernel); }
NVGPU_KERNEL(rmsprop, RmspropDense, kFloats) { nvgpu::states_may_be_wider(kernel_key, kernel); }
NVGPU_KERNEL(rprop, Rprop, kFloats) { nvgpu::states_may_be_wider(kernel_key, kernel); }
NVGPU_KERNEL(adamax, Adamax, kFloats) { nvgpu::states_may_be_wider(kernel_key, kernel); }
NVGPU_KERNEL(nadam, NAdam, kFloats) { nvgpu::states_may_be_wider(kernel_key, kernel); }
NVGPU_KERNEL(radam, RAdam, kFloats) { nvgpu::states_may_be_wider(kernel_key, kernel); }
