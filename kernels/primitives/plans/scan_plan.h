#pragma once

// The host half of scan.

#include "headers/context.h"

namespace nvgpu::scanning {

// `wanted` if the kernels can write it while they read `inputs`, and otherwise scratch memory.
View writable(Context& ctx, const View& wanted, DType dtype, const View* inputs, int count);

// How much of a column one thread takes.
int64_t length_of_parts(const Context& ctx, int64_t length, int64_t columns);

}  // namespace nvgpu::scanning
