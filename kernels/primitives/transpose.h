#pragma once

#include "headers/context.h"

namespace nvgpu {

// Copies through tiles of shared memory if source and target are dense along different axes, so
// that both loads and stores coalesce. The views come from as_bits and simplify_together.
bool try_transposing_copy(Context& ctx, const View& source, const View& target);

}  // namespace nvgpu
