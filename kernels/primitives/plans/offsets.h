#pragma once

#include "headers/view.h"
#include "kernels/device/offsets.h"

namespace nvgpu {

// Drops dimensions of size 1, and joins each with the next wherever the strides allow.
void merge_dimensions(Dims& shape, Dims& strides);

// The offset of each row of `view` along `axis`, with rows in row-major order of the other axes.
Offsets row_offsets(const View& view, int axis);

}  // namespace nvgpu
