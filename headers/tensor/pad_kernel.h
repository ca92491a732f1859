#pragma once

// `before` is where x starts in the output, along each axis. If it is negative, or the output ends
// early, x is cut: so crop is a pad, and so are the gradients of both.

#include "headers/context.h"

namespace nvgpu::ops {

void pad(Context& ctx, const View& x, const Dims& before, const Scalar& value, const View& out);

enum class PadMode { kReflect, kReplicate, kCircular };

// Pads the last three axes with elements of x itself. `before` has three entries.
void pad3d(Context& ctx, const View& x, const Dims& before, PadMode mode, const View& out);
void pad3d_grad(Context& ctx, const View& dout, const Dims& before, PadMode mode, const View& dx);

}  // namespace nvgpu::ops
