#pragma once

// Optimizers that adapt each element's step, other than Adam. States have the parameter's shape.

#include "headers/optim/parameter.h"

namespace nvgpu::ops {

// squares = kept * squares + added * grad^2. Plain Adagrad has 1 for both.
void adagrad(Context& ctx, const Parameter& parameter, const View& squares, double kept,
             double added, double epsilon);

void adadelta(Context& ctx, const Parameter& parameter, const View& grad_squares,
              const View& step_squares, double rho, double epsilon);

// With a `mean_grad`, it divides by the gradient's deviation in place of its root mean square.
void rmsprop(Context& ctx, const Parameter& parameter, const View& mean_square,
             const View& velocity, const OptionalView& mean_grad, double rho, double momentum,
             double epsilon);

// Each element has a step length of its own, so `parameter.learning_rate` has the parameter's
// shape and changes. `range` holds its two limits, and `etas` its factors down and up.
void rprop(Context& ctx, const Parameter& parameter, const View& previous_grad, const View& range,
           const View& etas);

struct Betas {
  double beta1, beta2, epsilon;
};

// `beta1_power` is one number, which the caller advances.
void adamax(Context& ctx, const Parameter& parameter, const View& moment, const View& peak,
            const View& beta1_power, const Betas& betas);

// Paddle stores these two optimizers' powers once for every element.
void nadam(Context& ctx, const Parameter& parameter, const View& decay_power,
           const View& beta2_power, const View& mu_product, const View& moment1,
           const View& moment2, const Betas& betas, double momentum_decay);
void radam(Context& ctx, const Parameter& parameter, const View& beta1_power,
           const View& beta2_power, const View& rho, const View& moment1, const View& moment2,
           const Betas& betas);

}  // namespace nvgpu::ops
