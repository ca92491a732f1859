#pragma once

#include "headers/context.h"

namespace nvgpu {

// out[i] = a[i] . b[i], for floating-point matrices of one shape. As 1 x 1 matrix products these
// reach less than half of the memory's speed in cuBLASLt.
void dot_products(Context& ctx, const View& a, const View& b, const View& out);

}  // namespace nvgpu
