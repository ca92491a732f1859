#include "backends/gpu/paddle_internals/outputs_elsewhere.h"
#include "backends/gpu/register/optim/in_place.h"
#include "headers/optim/adam_kernel.h"
#include "kernels/primitives/base/capture.h"
#include "kernels/primitives/copy.h"
#include "paddle/phi/kernels/adam_kernel.h"
#include "paddle/phi/kernels/adamw_kernel.h"
#include "paddle/phi/kernels/fused_adam_kernel.h"
#include "paddle/phi/kernels/lamb_kernel.h"

namespace nvgpu {
namespace {

// One parameter's tensors, as Paddle passes them.
struct Inputs {
  const Tensor &param, &grad, &learning_rate, &moment1, &moment2;
  const Tensor* moment2_max;
  const Tensor &beta1_power, &beta2_power;
  const Tensor* master;
};
struct Results {
  Tensor *param, *moment1, *moment2, *moment2_max, *beta1_power, *beta2_power, *master;
};
struct Options {
  bool multi_precision, shared_powers, amsgrad;
  float weight_decay = 0, rate_ratio = 1;
};

// Paddle creates the powers on the host, which learns too late whether a step was skipped, and
// takes no part in a CUDA graph's replay. So they move to the device in their first step.
View power(Call& call, const Tensor& in, Tensor* out, bool shared) {
  if (in.place().GetType() != phi::AllocationType::CPU) {
    return shared ? view(in) : updated(call, in, out);
  }
  refuse_capture(call.stream, "the betas' powers are on the host until the optimizer's first step");
  const DType dtype = dtype_of(in.dtype());
  const Dims shape = shape_of(in);
  require(in.numel() == 1 && (dtype == DType::kFloat32 || dtype == DType::kFloat64),
          "a beta power must be one float32 or float64, but has shape ", shape, " and dtype ",
          dtype);
  const double value = dtype == DType::kFloat32 ? *in.data<float>() : *in.data<double>();
  if (!shared) out->clear(), let_move(out);
  const View moved = shared ? call.scratch(dtype, shape) : call.allocate(out, shape, dtype);
  ops::full(call, value, moved);
  return moved;
}

ops::AdamSlot slot(Call& call, const Inputs& in, const Results& out, const Options& options) {
  return {parameter(call, in.param, in.grad, in.learning_rate, in.master, options.multi_precision,
                    out.param, out.master),
          updated(call, in.moment1, out.moment1),
          updated(call, in.moment2, out.moment2),
          updated_if(options.amsgrad, "moment2_max", call, in.moment2_max, out.moment2_max),
          {power(call, in.beta1_power, out.beta1_power, options.shared_powers),
           power(call, in.beta2_power, out.beta2_power, options.shared_powers)},
          options.weight_decay,
          options.rate_ratio};
}

void AdamwDense(Call& call, const Tensor& param, const Tensor& grad, const Tensor& learning_rate,
                const Tensor& moment1, const Tensor& moment2, const OptionalTensor& moment2_max,
                const Tensor& beta1_power, const Tensor& beta2_power, const OptionalTensor& master,
                const OptionalTensor& skip, const phi::Scalar& beta1, const phi::Scalar& beta2,
                const phi::Scalar& epsilon, float rate_ratio, float weight_decay, bool with_decay,
                bool /*lazy_mode*/, int64_t /*rows_per_thread*/, bool multi_precision,
                bool shared_powers, bool amsgrad, Tensor* param_out, Tensor* moment1_out,
                Tensor* moment2_out, Tensor* moment2_max_out, Tensor* beta1_power_out,
                Tensor* beta2_power_out, Tensor* master_out) {
  const Inputs in{param,       grad,        learning_rate,
                  moment1,     moment2,     moment2_max.get_ptr(),
                  beta1_power, beta2_power, master.get_ptr()};
  const Results out{param_out,       moment1_out,     moment2_out, moment2_max_out,
                    beta1_power_out, beta2_power_out, master_out};
  const Options options{multi_precision, shared_powers, amsgrad, with_decay ? weight_decay : 0,
                        rate_ratio};
  ops::adam(
      call, {slot(call, in, out, options)},
      {beta1.to<double>(), beta2.to<double>(), epsilon.to<double>(), !shared_powers, view(skip)});
}

void AdamDense(Call& call, const Tensor& param, const Tensor& grad, const Tensor& learning_rate,
               const Tensor& moment1, const Tensor& moment2, const OptionalTensor& moment2_max,
               const Tensor& beta1_power, const Tensor& beta2_power, const OptionalTensor& master,
               const OptionalTensor& skip, const phi::Scalar& beta1, const phi::Scalar& beta2,
               const phi::Scalar& epsilon, bool lazy_mode, int64_t rows_per_thread,
               bool multi_precision, bool shared_powers, bool amsgrad, Tensor* param_out,
               Tensor* moment1_out, Tensor* moment2_out, Tensor* moment2_max_out,
               Tensor* beta1_power_out, Tensor* beta2_power_out, Tensor* master_out) {
  AdamwDense(call, param, grad, learning_rate, moment1, moment2, moment2_max, beta1_power,
             beta2_power, master, skip, beta1, beta2, epsilon, /*rate_ratio=*/1, /*weight_decay=*/0,
             /*with_decay=*/false, lazy_mode, rows_per_thread, multi_precision, shared_powers,
             amsgrad, param_out, moment1_out, moment2_out, moment2_max_out, beta1_power_out,
             beta2_power_out, master_out);
}

// The same for many parameters.
struct InputLists {
  const Tensors &params, &grads, &learning_rates, &moments1, &moments2;
  const OptionalTensors& moments2_max;
  const Tensors &beta1_powers, &beta2_powers;
  const OptionalTensors& masters;
};
struct ResultLists {
  const Outputs &params, &moments1, &moments2, &moments2_max, &beta1_powers, &beta2_powers,
      &masters;
};

std::vector<ops::AdamSlot> slots(Call& call, const InputLists& in, const ResultLists& out,
                                 const Options& options) {
  require_one_each(in.params, in.grads, in.moments1, in.moments2, in.beta1_powers, in.beta2_powers,
                   out.params, out.moments1, out.moments2, out.beta1_powers, out.beta2_powers);
  const size_t count = in.params.size();
  std::vector<ops::AdamSlot> result;
  result.reserve(count);
  for (size_t i = 0; i < count; ++i) {
    result.push_back(
        slot(call,
             {*in.params[i], *in.grads[i], shared_or_own(in.learning_rates, i, count),
              *in.moments1[i], *in.moments2[i], entry(in.moments2_max, i), *in.beta1_powers[i],
              *in.beta2_powers[i], entry(in.masters, i)},
             {out.params[i], out.moments1[i], out.moments2[i], entry(out.moments2_max, i),
              out.beta1_powers[i], out.beta2_powers[i], entry(out.masters, i)},
             options));
  }
  return result;
}

void MergedAdam(Call& call, const Tensors& params, const Tensors& grads,
                const Tensors& learning_rates, const Tensors& moments1, const Tensors& moments2,
                const OptionalTensors& moments2_max, const Tensors& beta1_powers,
                const Tensors& beta2_powers, const OptionalTensors& masters,
                const phi::Scalar& beta1, const phi::Scalar& beta2, const phi::Scalar& epsilon,
                bool multi_precision, bool shared_powers, bool amsgrad, Outputs params_out,
                Outputs moments1_out, Outputs moments2_out, Outputs moments2_max_out,
                Outputs beta1_powers_out, Outputs beta2_powers_out, Outputs masters_out) {
  const InputLists in{params,       grads,        learning_rates, moments1, moments2,
                      moments2_max, beta1_powers, beta2_powers,   masters};
  const ResultLists out{params_out,       moments1_out,     moments2_out, moments2_max_out,
                        beta1_powers_out, beta2_powers_out, masters_out};
  ops::adam(call, slots(call, in, out, {multi_precision, shared_powers, amsgrad}),
            {beta1.to<double>(), beta2.to<double>(), epsilon.to<double>(), !shared_powers});
}

void FusedAdam(Call& call, const Tensors& params, const Tensors& grads, const Tensor& learning_rate,
               const Tensors& moments1, const Tensors& moments2,
               const OptionalTensors& moments2_max, const Tensors& beta1_powers,
               const Tensors& beta2_powers, const OptionalTensors& masters,
               const OptionalTensor& skip, const phi::Scalar& beta1, const phi::Scalar& beta2,
               const phi::Scalar& epsilon, int /*chunk_size*/, float weight_decay, bool use_adamw,
               bool multi_precision, bool shared_powers, bool amsgrad, Outputs params_out,
               Outputs moments1_out, Outputs moments2_out, Outputs moments2_max_out,
               Outputs beta1_powers_out, Outputs beta2_powers_out, Outputs masters_out) {
  const Tensors learning_rates{&learning_rate};
  const InputLists in{params,       grads,        learning_rates, moments1, moments2,
                      moments2_max, beta1_powers, beta2_powers,   masters};
  const ResultLists out{params_out,       moments1_out,     moments2_out, moments2_max_out,
                        beta1_powers_out, beta2_powers_out, masters_out};
  const Options options{multi_precision, shared_powers, amsgrad, use_adamw ? weight_decay : 0};
  ops::adam(
      call, slots(call, in, out, options),
      {beta1.to<double>(), beta2.to<double>(), epsilon.to<double>(), !shared_powers, view(skip)});
}

void Lamb(Call& call, const Tensor& param, const Tensor& grad, const Tensor& learning_rate,
          const Tensor& moment1, const Tensor& moment2, const Tensor& beta1_power,
          const Tensor& beta2_power, const OptionalTensor& master, const OptionalTensor& skip,
          float weight_decay, float beta1, float beta2, float epsilon, bool always_adapt,
          bool multi_precision, Tensor* param_out, Tensor* moment1_out, Tensor* moment2_out,
          Tensor* beta1_power_out, Tensor* beta2_power_out, Tensor* master_out) {
  const Inputs in{param,   grad,        learning_rate, moment1,         moment2,
                  nullptr, beta1_power, beta2_power,   master.get_ptr()};
  const Results out{param_out,       moment1_out,     moment2_out, nullptr,
                    beta1_power_out, beta2_power_out, master_out};
  const Options options{multi_precision, /*shared_powers=*/false, /*amsgrad=*/false, weight_decay};
  ops::AdamSlot states = slot(call, in, out, options);
  // The op takes powers of a half type too.
  const ops::BetaPowers stored = states.powers;
  const DType wide = compute_dtype(stored.beta1.dtype);
  states.powers = {converted(call, stored.beta1, wide), converted(call, stored.beta2, wide)};
  ops::lamb(call, states, {beta1, beta2, epsilon, /*advance_powers=*/true, view(skip)},
            always_adapt);
  if (stored.beta1.dtype == wide) return;
  copy_each(call, {states.powers.beta1, states.powers.beta2}, {stored.beta1, stored.beta2});
}

// The two beta powers are neighbours among the inputs, and among the outputs.
void configure(const phi::KernelKey& key, phi::Kernel* kernel, int power_input = 6,
               int power_output = 4) {
  states_may_be_wider(key, kernel);
  for (const int i : {0, 1}) {
    input_stays_put(kernel, power_input + i);
    kernel->OutputAt(power_output + i).SetBackend(phi::Backend::UNDEFINED);
  }
}

}  // namespace
}  // namespace nvgpu

NVGPU_KERNEL(adam, AdamDense, kFloats) { nvgpu::configure(kernel_key, kernel); }
NVGPU_KERNEL(adamw, AdamwDense, kFloats) { nvgpu::configure(kernel_key, kernel); }
NVGPU_KERNEL(merged_adam, MergedAdam, kFloats) { nvgpu::configure(kernel_key, kernel); }
NVGPU_KERNEL(fused_adam, FusedAdam, kFloats) {
  nvgpu::configure(kernel_key, kernel);
  nvgpu::state_dtypes_vary(kernel);
}
NVGPU_KERNEL(lamb, Lamb, kFloats) { nvgpu::configure(kernel_key, kernel, 5, 3); }
