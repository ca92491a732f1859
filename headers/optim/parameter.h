#pragma once

#include "headers/context.h"

namespace nvgpu::ops {

// What every optimizer needs of a parameter. Optimizers work in place, on dense tensors. Most take
// a list of slots, each a parameter with its states, and update dozens of them a launch.
struct Parameter {
  View value;
  View grad;
  View learning_rate;
  // The float32 original of a half-precision value, which is then only its rounded copy.
  OptionalView master;

  const View& exact() const { return master ? *master : value; }
};

// beta1^t and beta2^t, in the parameter's compute type.
struct BetaPowers {
  View beta1, beta2;
};

}  // namespace nvgpu::ops
