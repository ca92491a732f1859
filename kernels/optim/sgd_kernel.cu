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

}  // namespace

void ops::sgd(Context& ctx, const std::vector<SgdSlot>& slots) {
  for_each_precision(slots, [&](auto zero, const auto& chosen) {
    Updates<Sgd<decltype(zero)>> updates(ctx);
    for (const SgdSlot* slot : chosen) updates.add({}, slot->parameter, {});
    updates.flush();
  });
}

void ops::momentum(Context& ctx, const std::vector<MomentumSlot>& slots, double mu, bool nesterov,
                   double grad_scale) {
  for_each_precision(slots, [&](auto zero, const auto& chosen) {
    using A = decltype(zero);
    Updates<Momentum<A>> updates(ctx);
    for (const MomentumSlot* slot : chosen) {
      updates.add({{}, A(mu), A(grad_scale), A(slot->l2_decay), nesterov}, slot->parameter,
                  {&slot->velocity});
    }
    updates.flush();
  });
}

}  // namespace nvgpu
