#pragma once

#include <vector>

#include "headers/context.h"

namespace nvgpu::ops {

// The product of two or more matrices, in the order that takes the fewest multiplications.
void multi_dot(Context& ctx, const std::vector<View>& matrices, const View& out);
void multi_dot_grad(Context& ctx, const std::vector<View>& matrices, const View& dout,
                    const std::vector<OptionalView>& gradients);

}  // namespace nvgpu::ops
