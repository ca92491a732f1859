#pragma once

#include "headers/context.h"

namespace nvgpu::ops {

// The share of the rows of `indices` that hold their label.
void accuracy(Context& ctx, const View& indices, const View& label, const View& share,
              const View& correct, const View& total);

}  // namespace nvgpu::ops
