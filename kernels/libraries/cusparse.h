#pragma once

#include "headers/context.h"

namespace nvgpu::cusparse {

// out = a x, for a CSR matrix with valid int64 indices. All are dense, not empty, and not half
// types.
void product(Context& ctx, const View& starts, const View& columns, const View& values,
             const View& x, const View& out);

}  // namespace nvgpu::cusparse
