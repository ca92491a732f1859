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

constexpr double kNadamDecayBase = 0.96;

template <class A>
struct Nadam : Rule<A, 5> {
  A beta1, beta2, epsilon, momentum_decay, decay_per_step;

  __device__ void operator()(A& weight, A grad, A& decay_power, A& beta2_power, A& mu_product,
                             A& moment1, A& moment2) const {
    decay_power *= A(kNadamDecayBase);
    beta2_power *= beta2;
    const A held_back = pow(decay_power, momentum_decay) / 2;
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

void ops::adagrad(Context& ctx, const Parameter& parameter, const View& squares, double kept,
                  double added, double epsilon) {
  update_one<Adagrad>(ctx, parameter, {&squares}, kept, added, epsilon);
}

void ops::adadelta(Context& ctx, const Parameter& parameter, const View& grad_squares,
                   const View& step_squares, double rho, double epsilon) {
  update_one<Adadelta>(ctx, parameter, {&grad_squares, &step_squares}, rho, epsilon);
}

void ops::rmsprop(Context& ctx, const Parameter& parameter, const View& mean_square,
                  const View& velocity, const OptionalView& mean_grad, double rho, double momentum,
                  double epsilon) {
  update_one<RmsProp>(ctx, parameter, {&mean_square, &velocity, if_present(mean_grad)}, rho,
                      momentum, epsilon, mean_grad.has_value());
}

void ops::rprop(Context& ctx, const Parameter& parameter, const View& previous_grad,
                const View& range, const View& etas) {
  require(range.numel() == 2 && etas.numel() == 2,
          "learning_rate_range and etas must hold two numbers each, but have shapes ", range.shape,
          " and ", etas.shape);
  dispatch<ComputeTypes>(compute_dtype(parameter.value.dtype), [&](auto zero) {
    using A = decltype(zero);
    TensorBatch<Rprop<A>> batch(ctx);
    batch.add({converted(ctx, range, kDType<A>).template as<A>(),
               converted(ctx, etas, kDType<A>).template as<A>()},
              {parameter.master ? &parameter.value : nullptr, &parameter.grad, &parameter.exact(),
               &previous_grad, &parameter.learning_rate});
    batch.flush();
  });
}

void ops::adamax(Context& ctx, const Parameter& parameter, const View& moment, const View& peak,
                 const View& beta1_power, const Betas& betas) {
  update_one<Adamax>(ctx, parameter, {&moment, &peak}, beta1_power, betas.beta1, betas.beta2,
                     betas.epsilon);
}

void ops::nadam(Context& ctx, const Parameter& parameter, const View& decay_power,
                const View& beta2_power, const View& mu_product, const View& moment1,
                const View& moment2, const Betas& betas, double momentum_decay) {
  update_one<Nadam>(ctx, parameter, {&decay_power, &beta2_power, &mu_product, &moment1, &moment2},
                    betas.beta1, betas.beta2, betas.epsilon, momentum_decay,
                    std::pow(kNadamDecayBase, momentum_decay));
}

void ops::radam(Context& ctx, const Parameter& parameter, const View& beta1_power,
                const View& beta2_power, const View& rho, const View& moment1, const View& moment2,
                const Betas& betas) {
  update_one<Radam>(ctx, parameter, {&beta1_power, &beta2_power, &rho, &moment1, &moment2},
                    betas.beta1, betas.beta2, betas.epsilon);
}

}  // namespace nvgpu
