#pragma once

#include "headers/context.h"

namespace nvgpu::ops {

// Divides each matrix by a power of two, `scale`, so that its squares neither overflow nor vanish.
// `validity` gets 1. A matrix that is not finite becomes zero, which no iteration stalls on, and
// gets NaN for both. Those two are real, of shape [..., 1, 1]. There are no half types.
void scale_matrices(Context& ctx, const View& a, const View& out, const View& scale,
                    const View& validity);

}  // namespace nvgpu::ops
