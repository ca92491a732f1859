#pragma once

#include <vector>

#include "headers/optim/parameter.h"

namespace nvgpu::ops {

struct AdamSlot {
  Parameter parameter;
  View moment1, moment2;
  // The largest moment2 so far, for AMSGrad.
  OptionalView moment2_max;
  BetaPowers powers;
  double weight_decay;
  // Multiplies Adam's learning rate.
  double rate_ratio;
};

struct AdamSettings {
  double beta1, beta2, epsilon;
  // False if the caller shares the powers between parameters, and advances them itself.
  bool advance_powers = true;
  // One bool on the device. If it is true, nothing changes.
  OptionalView skip = std::nullopt;
};

// With a weight decay this is AdamW.
void adam(Context& ctx, const std::vector<AdamSlot>& slots, const AdamSettings& settings);

// Adam's step, rescaled to the norm of the parameter if there is a decay or `always_adapt` is set.
void lamb(Context& ctx, const AdamSlot& slot, const AdamSettings& settings, bool always_adapt);

}  // namespace nvgpu::ops
