#pragma once

// Work on all of a model's gradients in a few launches. The tensors are dense.

#include <vector>

#include "headers/context.h"

namespace nvgpu::ops {

// outs[i] = xs[i] / scale. `found` is one bool: whether any result is infinite or NaN.
void check_finite_and_unscale(Context& ctx, const std::vector<View>& xs, const View& scale,
                              const std::vector<View>& outs, const View& found);

// In place. If there is a `condition`, one bool on the device, then only if it is true.
void zero_each(Context& ctx, const std::vector<View>& tensors, const OptionalView& condition = {});

struct DecayedGradient {
  View weight, grad, out;
  double coefficient;
};

// out = grad + coefficient * weight, in float32 or a half type.
void add_weight_decay(Context& ctx, const std::vector<DecayedGradient>& gradients);

struct LossScalingPolicy {
  int good_steps_to_grow, bad_steps_to_shrink;
  double growth, shrinkage;
};

// Counts one more good or bad step, and changes the scale after enough in a row. All in place.
void update_loss_scaling(Context& ctx, const View& found, const LossScalingPolicy& policy,
                         const View& scale, const View& good_steps, const View& bad_steps);

// Multiplies float32 and half tensors in place by min(1, limit / (norm + epsilon)). `norm`, one
// float32, receives the 2-norm of them all, and is the same from run to run.
void clip_by_global_norm(Context& ctx, const std::vector<View>& tensors, double limit,
                         double epsilon, const View& norm);

}  // namespace nvgpu::ops
