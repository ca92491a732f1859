#pragma once

#include "headers/context.h"

namespace nvgpu::ops {

// All tensors have one shape, whose size along `axis` is 3.
void cross(Context& ctx, const View& x, const View& y, int axis, const View& out);
void cross_grad(Context& ctx, const View& x, const View& y, const View& out_grad, int axis,
                const OptionalView& x_grad, const OptionalView& y_grad);

}  // namespace nvgpu::ops
