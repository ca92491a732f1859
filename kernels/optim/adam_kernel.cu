#include "headers/optim/adam_kernel.h"
#include "kernels/optim/update.cuh"
#include "kernels/primitives/reduce.cuh"

namespace nvgpu {
namespace {

// The running averages that Adam and LAMB share.
template <class A>
struct Moments {
  const A *beta1_power, *beta2_power;
  const bool* skip;
  A beta1, beta2, epsilon;
  A unbias1 = 1, unbias2 = 1;

  static Moments of(const ops::BetaPowers& powers, const ops::AdamSettings& settings,
                    const bool* skip) {
    return {scalar_state<A>(powers.beta1, "beta1_pow"),
            scalar_state<A>(powers.beta2, "beta2_pow"),
            skip,
            A(settings.beta1),
            A(settings.beta2),
            A(settings.epsilon)};
  }
  __device__ bool prepare() {
    unbias1 = 1 / (1 - *beta1_power);
    unbias2 = 1 / sqrt(1 - *beta2_power);
    return !(skip && *skip);
  }
  __device__ void accumulate(A grad, A& moment1, A& moment2) const {
    moment1 = beta1 * moment1 + (1 - beta1) * grad;
    moment2 = beta2 * moment2 + (1 - beta2) * grad * grad;
  }
  __device__ A direction(A moment1, A moment2) const {
    return moment1 * unbias1 / (sqrt(moment2) * unbias2 + epsilon);
  }
};

// Without AMSGrad, moment2_max reads as 0 and is not stored.
template <class A>
struct Adam : Rule<A, 3> {
  Moments<A> moments;
  A weight_decay, rate_ratio;

  __device__ bool prepare() {
    this->rate *= rate_ratio;
    return moments.prepare();
  }
  __device__ void operator()(A& weight, A grad, A& moment1, A& moment2, A& moment2_max) const {
    moments.accumulate(grad, moment1, moment2);
    moment2_max = maximum(moment2, moment2_max);
    weight *= 1 - this->rate * weight_decay;
    weight -= this->rate * moments.direction(moment1, moment2_max);
  }
};

template <class A>
struct LambDirection {
  using Value = A;
  static constexpr Use kUses[] = {Use::kRead, Use::kRead, Use::kUpdate, Use::kUpdate, Use::kWrite};
  Moments<A> moments;
  A weight_decay;

  __device__ bool prepare() { return moments.prepare(); }
  __device__ void operator()(A grad, A weight, A& moment1, A& moment2, A& direction) const {
    moments.accumulate(grad, moment1, moment2);
    direction = moments.direction(moment1, moment2) + weight_decay * weight;
  }
};

template <class A>
struct Norm : Fold<A, Plus> {
  __device__ A load(A x, int64_t) const { return x * x; }
  __device__ A finish(A total, int64_t) const { return sqrt(total); }
};

template <class A>
struct LambStep : Rule<A, 0> {
  const bool* skip;
  // Of the weight and of the direction, or null to leave the step's length alone.
  const A* norms;

  __device__ bool prepare() {
    if (norms && norms[0] > 0 && norms[1] > 0) this->rate *= norms[0] / norms[1];
    return !(skip && *skip);
  }
  __device__ void operator()(A& weight, A direction) const { weight -= this->rate * direction; }
};

// Multiplies numbers on the device, after every block of the update has read them.
template <class A>
struct AdvancePower {
  using Value = A;
  static constexpr Use kUses[] = {Use::kUpdate, Use::kUpdate};
  const bool* skip;
  A beta1, beta2;

  __device__ bool prepare() const { return !(skip && *skip); }
  __device__ void operator()(A& beta1_power, A& beta2_power) const {
    beta1_power *= beta1;
    beta2_power *= beta2;
  }
};

const bool* skip_flag(Context& ctx, const ops::AdamSettings& settings) {
  return settings.skip ? device_number<bool>(ctx, *settings.skip, "skip_update") : nullptr;
}

template <class A>
void advance_powers(Context& ctx, const std::vector<const ops::AdamSlot*>& slots,
                    const ops::AdamSettings& settings, const bool* skip) {
  if (!settings.advance_powers) return;
  const AdvancePower<A> advance{skip, A(settings.beta1), A(settings.beta2)};
  StateBatch<AdvancePower<A>> batch(ctx);
  for (const ops::AdamSlot* slot : slots) {
    batch.add(advance, {&slot->powers.beta1, &slot->powers.beta2});
  }
  batch.flush();
}

}  // namespace

void ops::adam(Context& ctx, const std::vector<AdamSlot>& slots, const AdamSettings& settings) {
  const bool* const skip = skip_flag(ctx, settings);
  for_each_compute_type(slots, parameter_dtype<AdamSlot>, [&](auto zero, const auto& chosen) {
    using A = decltype(zero);
    Updates<Adam<A>> updates(ctx);
    for (const AdamSlot* slot : chosen) {
      const Adam<A> rule{{},
                         Moments<A>::of(slot->powers, settings, skip),
                         A(slot->weight_decay),
                         A(slot->rate_ratio)};
      updates.add(rule, slot->parameter,
                  {&slot->moment1, &slot->moment2, if_present(slot->moment2_max)});
    }
    updates.flush();
    advance_powers<A>(ctx, chosen, settings, skip);
  });
}

void ops::lamb(Context& ctx, const AdamSlot& slot, const AdamSettings& settings,
               bool always_adapt) {
  const bool* const skip = skip_flag(ctx, settings);
  const View& weight = slot.parameter.exact();
  dispatch<WideFloats>(compute_dtype(weight.dtype), [&](auto zero) {
    using A = decltype(zero);
    Parameter directed = slot.parameter;
    directed.grad = ctx.scratch(kDType<A>, weight.shape);
    StateBatch<LambDirection<A>> batch(ctx);
    batch.add({Moments<A>::of(slot.powers, settings, skip), A(slot.weight_decay)},
              {&slot.parameter.grad, &weight, &slot.moment1, &slot.moment2, &directed.grad});
    batch.flush();

    LambStep<A> step{{}, skip, nullptr};
    if (always_adapt || slot.weight_decay > 0) {
      const View norms = ctx.scratch(kDType<A>, {2});
      reduce_as<A, A>(ctx, Norm<A>{}, norms.slice(0, 0, 1),
                      converted(ctx, weight, kDType<A>).flatten());
      reduce_as<A, A>(ctx, Norm<A>{}, norms.slice(0, 1, 1), directed.grad.flatten());
      step.norms = norms.as<A>();
    }
    Updates<LambStep<A>> updates(ctx);
    updates.add(step, directed, {});
    updates.flush();
    advance_powers<A>(ctx, {&slot}, settings, skip);
  });
}

}  // namespace nvgpu
