#pragma once

// Tensors made from a few numbers. Their lengths are those of `out`, which is dense.

#include "headers/context.h"

namespace nvgpu::ops {

void arange(Context& ctx, const Scalar& start, const Scalar& step, const View& out);

// Evenly spaced from `start` to `stop`, both included. With a base, these are the exponents.
void linspace(Context& ctx, double start, double stop, std::optional<double> base, const View& out);

void eye(Context& ctx, const View& out);

// The cells of a matrix on and below, or on and above, the diagonal at `offset`.
struct Triangle {
  int64_t rows, columns, offset;
  bool lower;
};
int64_t cell_count(const Triangle& triangle);

// out[0] gets the cells' rows and out[1] their columns, in row-major order.
void triangle_indices(Context& ctx, const Triangle& triangle, const View& out);

}  // namespace nvgpu::ops
