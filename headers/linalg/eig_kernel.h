#pragma once

#include "headers/context.h"

namespace nvgpu::ops {

// Of any square matrices. Results are complex, and each vector has length 1. It may wait.
void eig(Context& ctx, const View& a, const View& values, const OptionalView& vectors);
void eig_grad(Context& ctx, const View& values, const View& vectors, const OptionalView& dvalues,
              const OptionalView& dvectors, const View& da);

}  // namespace nvgpu::ops
