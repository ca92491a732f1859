#pragma once

// Optimizers that adapt each element's step, other than Adam. States have the parameter's shape.

#include <vector>

#include "headers/optim/parameter.h"

namespace nvgpu::ops {

struct AdagradSlot {
  Parameter parameter;
  View squares;
};

// squares = kept * squares + added * grad^2. Plain Adagrad has 1 for both.
void adagrad(Context& ctx, const std::vector<AdagradSlot>& slots, double kept, double added,
             double epsilon);

struct AdadeltaSlot {
  Parameter parameter;
  View grad_squares, step_squares;
};

void adadelta(Context& ctx, const std::vector<AdadeltaSlot>& slots, double rho, double epsilon);

struct RmsPropSlot {
  Parameter parameter;
  View mean_square, velocity;
  // With this, the step divides by the gradient's deviation in place of its root mean square.
  OptionalView mean_grad;
};

void rmsprop(Context& ctx, const std::vector<RmsPropSlot>& slots, double rho, double momentum,
             double epsilon);

// Each element has a step length of its own, so `parameter.learning_rate` has the parameter's
// shape and changes. `range` holds its two limits, and `etas` its factors down and up.
void rprop(Context& ctx, const Parameter& parameter, const View& previous_grad, const View& range,
           const View& etas);

struct Betas {
  double beta1, beta2, epsilon;
};

struct AdamaxSlot {
  Parameter parameter;
  View moment, peak;
  // One number.
  View beta1_power;
};

// Paddle's kernel leaves the power alone, and its optimizer advances that afterwards.
void adamax(Context& ctx, const std::vector<AdamaxSlot>& slots, const Betas& betas);
void advance_beta1_powers(Context& ctx, const std::vector<AdamaxSlot>& slots, double beta1);

// Paddle stores these two optimizers' powers once for every element.
struct NadamSlot {
  Parameter parameter;
  View decay_power, beta2_power, mu_product, moment1, moment2;
};
struct RadamSlot {
  Parameter parameter;
  View beta1_power, beta2_power, rho, moment1, moment2;
};

void nadam(Context& ctx, const std::vector<NadamSlot>& slots, const Betas& betas,
           double momentum_decay);
void radam(Context& ctx, const std::vector<RadamSlot>& slots, const Betas& betas);

}  // namespace nvgpu::ops
