#pragma once

// Moving, filling and converting strided data. Slices, flips, tiles and pads are these on views.

#include <vector>

#include "headers/context.h"

namespace nvgpu {

// Broadcasts `source` to `target`, converting if the dtypes differ. The two may overlap.
void copy(Context& ctx, const View& source, const View& target);

// The same for each pair, in few launches. No target may overlap another view.
void copy_each(Context& ctx, const std::vector<View>& sources, const std::vector<View>& targets);

void fill(Context& ctx, const Scalar& value, const View& target);

// A 0-d tensor in scratch memory.
View constant(Context& ctx, const Scalar& value, DType dtype);

// Each returns `view` itself if it is already as wanted, and otherwise a copy in scratch memory.
View densified(Context& ctx, const View& view);
View converted(Context& ctx, const View& view, DType dtype);
View reshaped(Context& ctx, const View& view, const Dims& shape);
View unaliased(Context& ctx, const View& view, const View& written);

// The same data as the member of Bits that has its size, so that kernels which only move data
// are compiled five times and not seventeen.
View as_bits(const View& view);

// If the last axis of both is dense and aligned, regroups its bytes into the largest elements
// that they allow. Both must come from as_bits.
void widen_elements(View& a, View& b);

// The half of copy that converts.
void convert_elements(Context& ctx, const View& source, const View& target);

}  // namespace nvgpu
