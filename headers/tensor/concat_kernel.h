#pragma once

// Joining tensors along an axis and cutting them apart. Each is the other's gradient, and stack and
// unstack are the same on views with one more axis.

#include <vector>

#include "headers/context.h"

namespace nvgpu::ops {

// `out` is dense. Empty pieces are skipped.
void concat(Context& ctx, const std::vector<View>& pieces, int axis, const View& out);

// A piece that nobody needs has a shape but no data.
void split(Context& ctx, const View& x, int axis, const std::vector<View>& pieces);

}  // namespace nvgpu::ops
