#pragma once

// The host half of reduce: which kernel, and how the work is dealt out to it.

#include <initializer_list>

#include "headers/context.h"
#include "kernels/device/reduce_plan.h"

namespace nvgpu {

// The inputs broadcast together, and `out` to them; the axes where it would have to are the reduced
// ones. With `in_order`, positions count through those axes in row-major order. Fills `inputs`.
ReducePlan plan_reduce(Context& ctx, std::initializer_list<const View*> views, const View& out,
                       int lanes, bool in_order, ReduceInput* inputs);

}  // namespace nvgpu
