#pragma once

// Integers as rows of zeros and ones. `out` is dense, of any dtype, and has one more axis.

#include "headers/context.h"

namespace nvgpu::ops {

// out[..., i] = i == labels[...]. A label that is no class is a fault, unless it is allowed.
void one_hot(Context& ctx, const View& labels, bool allow_out_of_range, const View& out);

// out[..., i] = i < lengths[...]
void sequence_mask(Context& ctx, const View& lengths, const View& out);

}  // namespace nvgpu::ops
