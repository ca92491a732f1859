#pragma once

// Paddle's autograd makes dense copies of strided tensors in two places: of each input that an op
// saves, and of a gradient whose memory a backward op will reuse. Between two convolutions those
// would transpose a channels-last activation there and back. Nothing relies on them, since a kernel
// that needs dense inputs gets copies of its own.

#include "backends/gpu/register/call.h"

namespace nvgpu {

// For the `contiguous` kernel: whether `x` is channels-last, and this call is one of those two.
bool is_needless_copy(const Tensor& x);

}  // namespace nvgpu
