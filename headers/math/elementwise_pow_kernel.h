#pragma once

#include "headers/context.h"

namespace nvgpu::ops {

void elementwise_pow(Context& ctx, const View& x, const View& y, const View& out);
void elementwise_pow_grad(Context& ctx, const View& x, const View& y, const View& dout,
                          const OptionalView& dx, const OptionalView& dy);

}  // namespace nvgpu::ops
