#pragma once

#include <vector>

#include "headers/optim/parameter.h"

namespace nvgpu::ops {

struct SgdSlot {
  Parameter parameter;
};

void sgd(Context& ctx, const std::vector<SgdSlot>& slots);

struct MomentumSlot {
  Parameter parameter;
  View velocity;
  double l2_decay;
};

void momentum(Context& ctx, const std::vector<MomentumSlot>& slots, double mu, bool nesterov,
              double grad_scale);

}  // namespace nvgpu::ops
