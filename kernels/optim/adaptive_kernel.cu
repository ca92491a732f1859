#include "headers/optim/adaptive_kernel.h"
#include "kernels/optim/update.cuh"

namespace nvgpu {
namespace {

template <class A>
__device__ void average_in(A& mean, A value, A kept) {
  mean = kept * mean + (1 - kept) * value;
}

template <class A>
struct Adagrad : Rule<A, 1> {
  A kept, added, epsilon;

  __device__ void operator()(A& weight, A grad, A& squares) const {
    squares = kept * squares + added * grad * grad;
    weight -= this->rate * grad / (sqrt(squares) + epsilon);
  }
};

template <class A>
struct Adadelta : Rule<A, 2> {
  A rho, epsilon;

  __device__ void operator()(A& weight, A grad, A& grad_squares, A& step_squares) const {
    average_in(grad_squares, grad * grad, rho);
    const A step = sqrt((step_squares + epsilon) / (grad_squares + epsilon)) * grad;
    average_in(step_squares, step * step, rho);
    weight -= this->rate * step;
  }
};

template <class A>
struct RmsProp : Rule<A, 3> {
  A rho, momentum, epsilon;
  bool centered;

  __device__ void operator()(A& weight, A grad, A& mean_square, A& velocity, A& mean_grad) const {
    average_in(mean_square, grad * grad, rho);
    if (centered) average_in(mean_grad, grad, rho);
    // Rounding can take the variance of a steady gradient below 0.
    const A variance = maximum(mean_square - mean_grad * mean_grad, A(0));
    velocity = momentum * velocity + this->rate * grad / sqrt(variance + epsilon);
    weight -= velocity;
  }
};

template <class A>
struct Rprop {
  using Value = A;
  static constexpr Use kUses[] = {Use::kWrite, Use::kRead, Use::kUpdate, Use::kUpdate,
                                  Use::kUpdate};
  const A *range, *etas;

  __device__ bool prepare() const { return true; }
  __device__ void operator()(A& rounded, A grad, A& weight, A& previous, A& length) const {
    const A agreement = grad * previous;
    if (agreement > 0) length *= etas[1];
    if (agreement < 0) length *= etas[0];
    length = minimum(maximum(length, range[0]), range[1]);
    previous = agreement < 0 ? 0 : grad;
    rounded = weight -= ((previous > 0) - (previous < 0)) * length;
  }
};

template <class A>
struct Adamax : Rule<A, 2> {
  const A* beta1_power;
  A beta1, beta2, epsilon;

  __device__ bool prepare() {
    this->rate /= 1 - *beta1_power;
    return true;
  }
  __device__ void operator()(A& weight, A grad, A& moment, A& peak) const {
    average_in(moment, grad, beta1);
    peak = maximum(fabs(grad), beta2 * peak + epsilon);
    weight -= this->rate * moment / peak;
  }
};

template <class A>
struct Multiply {
  using Value = A;
  static constexpr Use kUses[] = {Use::kUpdate};
  A factor;

  __device__ bool prepare() const { return true; }
  __device__ void operator()(A& x) const { x *= factor; }
};

// NAdam's momentum at step t is beta1 * (1 - 0.96^(t * momentum_decay) / 2).
constexpr double kNadamDecayBase = 0.96;

// Advances 0.96^t by a step, and returns it to the power `decay`. The result still matters long
// after 0.96^t has underflowed, so from then on the state counts down through the subnormal
// numbers, one a step. Paddle's CPU leaves no such count, so beta2^t says what t is for as long as
// it can.
template <class A>
__device__ A advance_decay(A& decay_power, A decay, A beta2_power, A beta2) {
  using Bits = std::conditional_t<sizeof(A) == sizeof(int32_t), int32_t, int64_t>;
  constexpr A kLeastNormal = std::numeric_limits<A>::min();
  constexpr Bits kLastNormalStep = sizeof(A) == sizeof(float) ? 2139 : 17353;
  if (const A next = decay_power * A(kNadamDecayBase); next >= kLeastNormal) {
    return pow(decay_power = next, decay);
  }
  const Bits top = bit_cast<Bits>(kLeastNormal);
  const Bits counted = beta2_power >= kLeastNormal && beta2_power < 1
                           ? Bits(rint(log(beta2_power) / log(beta2))) - kLastNormalStep
                           : top - bit_cast<Bits>(decay_power) + 1;
  const Bits later_steps = min(max(counted, Bits{1}), top);
  decay_power = bit_cast<A>(top - later_steps);
  return exp(A(kLastNormalStep + later_steps) * decay * log(A(kNadamDecayBase)));
}

template <class A>
struct Nadam : Rule<A, 5> {
  A beta1, beta2, epsilon, momentum_decay, decay_per_step;

  __device__ void operator()(A& weight, A grad, A& decay_power, A& beta2_power, A& mu_product,
                             A& moment1, A& moment2) const {
    beta2_power *= beta2;
    const A held_back = advance_decay(decay_power, momentum_decay, beta2_power, beta2) / 2;
    const A mu = beta1 * (1 - held_back), next_mu = beta1 * (1 - held_back * decay_per_step);
    mu_product *= mu;
    average_in(moment1, grad, beta1);
    average_in(moment2, grad * grad, beta2);
    const A ahead =
        next_mu * moment1 / (1 - mu_product * next_mu) + (1 - mu) * grad / (1 - mu_product);
    weight -= this->rate * ahead / (sqrt(moment2 / (1 - beta2_power)) + epsilon);
  }
};

// A product that the compiler cannot fuse into a later sum.
template <class A>
__device__ A rounded_product(A a, A b) {
  return fma(a, b, A(0));
}

// `rho` is t * beta2^t / (1 - beta2^t), and `length` is that of the simple moving average that is
// most like moment2. Until it passes 5 the variance is too uncertain to divide by.
template <class A>
struct Radam : Rule<A, 5> {
  A beta1, beta2, epsilon;

  __device__ void operator()(A& weight, A grad, A& beta1_power, A& beta2_power, A& rho, A& moment1,
                             A& moment2) const {
    // With the usual beta2, `length` is within a rounding error of its threshold at the fifth
    // step. Rounding as Paddle's CPU kernel does makes both choose alike.
    beta1_power *= beta1;
    beta2_power = rounded_product(beta2_power, beta2);
    rho = (rounded_product(rho, beta2 - beta2_power) + beta2_power) / (1 - beta2_power);
    const A longest = 2 / (1 - beta2) - 1, length = longest - 2 * rho;

    average_in(moment1, grad, beta1);
    average_in(moment2, grad * grad, beta2);
    A step = moment1 / (1 - beta1_power);
    if (length > 5) {
      const A rectifier =
          (length - 4) * (length - 2) * longest / ((longest - 4) * (longest - 2) * length);
      step *= sqrt(rectifier * (1 - beta2_power)) / (sqrt(moment2) + epsilon);
    }
    weight -= this->rate * step;
  }
};

}  // namespace

void ops::adagrad(Context& ctx, const std::vector<AdagradSlot>& slots, double kept, double added,
                  double epsilon) {
  update_each<Adagrad>(ctx, slots, [&](auto& updates, const AdagradSlot& slot) {
    updates.add(updates.rule(kept, added, epsilon), slot.parameter, {&slot.squares});
  });
}

void ops::adadelta(Context& ctx, const std::vector<AdadeltaSlot>& slots, double rho,
                   double epsilon) {
  update_each<Adadelta>(ctx, slots, [&](auto& updates, const AdadeltaSlot& slot) {
    updates.add(updates.rule(rho, epsilon), slot.parameter,
                {&slot.grad_squares, &slot.step_squares});
  });
}

void ops::rmsprop(Context& ctx, const std::vector<RmsPropSlot>& slots, double rho, double momentum,
                  double epsilon) {
  update_each<RmsProp>(ctx, slots, [&](auto& updates, const RmsPropSlot& slot) {
    updates.add(updates.rule(rho, momentum, epsilon, slot.mean_grad.has_value()), slot.parameter,
                {&slot.mean_square, &slot.velocity, if_present(slot.mean_grad)});
  });
}

void ops::rprop(Context& ctx, const Parameter& parameter, const View& previous_grad,
                const View& range, const View& etas) {
  require(range.numel() == 2 && etas.numel() == 2,
          "learning_rate_range and etas must hold two numbers each, but have shapes ", range.shape,
          " and ", etas.shape);
  dispatch<WideFloats>(compute_dtype(parameter.value.dtype), [&](auto zero) {
    using A = decltype(zero);
    StateBatch<Rprop<A>> batch(ctx);
    batch.add({converted(ctx, range, kDType<A>).template as<A>(),
               converted(ctx, etas, kDType<A>).template as<A>()},
              {parameter.master ? &parameter.value : nullptr, &parameter.grad, &parameter.exact(),
               &previous_grad, &parameter.learning_rate});
    batch.flush();
  });
}

void ops::adamax(Context& ctx, const std::vector<AdamaxSlot>& slots, const Betas& betas) {
  update_each<Adamax>(ctx, slots, [&](auto& updates, const AdamaxSlot& slot) {
    updates.add(updates.rule(slot.beta1_power, betas.beta1, betas.beta2, betas.epsilon),
                slot.parameter, {&slot.moment, &slot.peak});
  });
}

void ops::advance_beta1_powers(Context& ctx, const std::vector<AdamaxSlot>& slots, double beta1) {
  for_each_compute_type(slots, parameter_dtype<AdamaxSlot>, [&](auto zero, const auto& chosen) {
    using A = decltype(zero);
    StateBatch<Multiply<A>> batch(ctx);
    for (const AdamaxSlot* slot : chosen) batch.add({A(beta1)}, {&slot->beta1_power});
    batch.flush();
  });
}

void ops::nadam(Context& ctx, const std::vector<NadamSlot>& slots, const Betas& betas,
                double momentum_decay) {
  const double decay_per_step = std::pow(kNadamDecayBase, momentum_decay);
  update_each<Nadam>(ctx, slots, [&](auto& updates, const NadamSlot& slot) {
    updates.add(
        updates.rule(betas.beta1, betas.beta2, betas.epsilon, momentum_decay, decay_per_step),
        slot.parameter,
        {&slot.decay_power, &slot.beta2_power, &slot.mu_product, &slot.moment1, &slot.moment2});
  });
}

void ops::radam(Context& ctx, const std::vector<RadamSlot>& slots, const Betas& betas) {
  update_each<Radam>(ctx, slots, [&](auto& updates, const RadamSlot& slot) {
    updates.add(updates.rule(betas.beta1, betas.beta2, betas.epsilon), slot.parameter,
                {&slot.beta1_power, &slot.beta2_power, &slot.rho, &slot.moment1, &slot.moment2});
  });
}

}  // namespace nvgpu
