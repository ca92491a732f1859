#pragma once

// Which tokens the experts of a mixture take. -1 stands for no expert.

#include "headers/context.h"

namespace nvgpu::ops {

// `gates` names an expert for each token. An expert takes its first `room[expert]` tokens, and the
// later ones get -1. All are flat and dense.
void prune_gates(Context& ctx, const View& gates, const View& room, const View& out);

// Drops each of the int64 `gates` whose weight is less than half of its draw.
void drop_light_gates(Context& ctx, const View& gates, const View& weights, const View& draws,
                      const View& out);

}  // namespace nvgpu::ops
