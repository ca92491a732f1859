#pragma once

// Finding elements: the steps from which ops with data-dependent shapes are composed.

#include "headers/context.h"

namespace nvgpu {

// The row-major positions of the elements that are not zero, as int64 in scratch memory. This waits
// for the device, unless the caller knows their `count`.
View nonzero_positions(Context& ctx, const View& x, std::optional<int64_t> count = {});

// A dense bool view: true where an element differs from the one before it along the axis, or has
// none before it. Each NaN is a run of its own.
View run_starts(Context& ctx, const View& x, int axis);

}  // namespace nvgpu
