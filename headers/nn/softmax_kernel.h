#pragma once

#include "headers/context.h"

namespace nvgpu::ops {

void softmax(Context& ctx, const View& x, int axis, const View& out);
void softmax_grad(Context& ctx, const View& out, const View& dout, int axis, const View& dx);
void log_softmax(Context& ctx, const View& x, int axis, const View& out);
void log_softmax_grad(Context& ctx, const View& out, const View& dout, int axis, const View& dx);

}  // namespace nvgpu::ops
