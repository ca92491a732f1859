#include "headers/math/vector_norm_kernel.h"
#include "headers/optim/sgd_kernel.h"
#include "kernels/optim/update.cuh"

namespace nvgpu {
namespace {

template <class A>
struct Sgd : Rule<A, 0> {
  __device__ void operator()(A& weight, A grad) const { weight -= this->rate * grad; }
};

template <class A>
struct Momentum : Rule<A, 1> {
  A mu, grad_scale, l2_decay;
  bool nesterov;

  __device__ void operator()(A& weight, A grad, A& velocity) const {
    grad *= grad_scale;
    if (l2_decay != 0) grad += l2_decay * weight;
    velocity = mu * velocity + grad;
    weight -= this->rate * (nesterov ? grad + mu * velocity : velocity);
  }
};

template <class A>
struct Lars : Rule<A, 1> {
  const A *weight_norm, *grad_norm;
  A mu, trust, epsilon, grad_scale, l2_decay;

  __device__ bool prepare() {
    const A pull = *grad_norm * fabs(grad_scale);
    if (l2_decay > 0 && *weight_norm > 0 && pull > 0) {
      this->rate *= trust * *weight_norm / (pull + l2_decay * *weight_norm + epsilon);
    }
    return true;
  }
  __device__ void operator()(A& weight, A grad, A& velocity) const {
    velocity = mu * velocity + this->rate * (grad_scale * grad + l2_decay * weight);
    weight -= velocity;
  }
};

View norm_of(Context& ctx, const View& x) {
  const View norm = ctx.scratch(compute_dtype(x.dtype), {1});
  ops::p_norm(ctx, converted(ctx, x, norm.dtype).flatten(), 2, norm);
  return norm;
}

}  // namespace

void ops::sgd(Context& ctx, const std::vector<SgdSlot>& slots) {
  update_each<Sgd>(ctx, slots,
                   [](auto& updates, const SgdSlot& slot) { updates.add({}, slot.parameter, {}); });
}

void ops::momentum(Context& ctx, const std::vector<MomentumSlot>& slots, double mu, bool nesterov,
                   double grad_scale) {
  update_each<Momentum>(ctx, slots, [&](auto& updates, const MomentumSlot& slot) {
    updates.add(updates.rule(mu, grad_scale, slot.l2_decay, nesterov), slot.parameter,
                {&slot.velocity});
  });
}

void ops::lars(Context& ctx, const std::vector<MomentumSlot>& slots, const LarsSettings& settings) {
  update_each<Lars>(ctx, slots, [&](auto& updates, const MomentumSlot& slot) {
    const Parameter& parameter = slot.parameter;
    const auto rule =
        updates.rule(norm_of(ctx, parameter.exact()), norm_of(ctx, parameter.grad), settings.mu,
                     settings.trust, settings.epsilon, settings.grad_scale, slot.l2_decay);
    updates.add(rule, parameter, {&slot.velocity});
  });
}

}  // namespace nvgpu
