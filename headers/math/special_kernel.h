#pragma once

#include "headers/context.h"

namespace nvgpu::ops {

void erf(Context& ctx, const View& x, const View& out);
void erf_grad(Context& ctx, const View& x, const View& dout, const View& dx);

}  // namespace nvgpu::ops
