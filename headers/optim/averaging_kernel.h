#pragma once

// Optimizers that average gradients or weights over recent steps.

#include <vector>

#include "headers/optim/parameter.h"

namespace nvgpu::ops {

struct AsgdSlot {
  Parameter parameter;
  View total, oldest;
  // One number.
  View count;
};

// The gradient replaces `oldest` in `total`, the sum of the last `count` gradients. The step goes
// along their mean.
void asgd(Context& ctx, const std::vector<AsgdSlot>& slots);

struct WeightSums {
  // The current window is in two parts, so that no sum has very many terms.
  View recent, earlier, last_window;
  // One int64 each.
  View in_window, in_last_window, steps;
};

struct AveragingWindow {
  float share_of_steps;
  int64_t longest, shortest;
};

// Adds `weight` to the current window, and starts another if that is long enough.
void average_accumulates(Context& ctx, const View& weight, const WeightSums& sums,
                         const AveragingWindow& window);

}  // namespace nvgpu::ops
