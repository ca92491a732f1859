#pragma once

// The shapes of stacks of matrices.

#include <algorithm>

#include "backends/gpu/register/kernel.h"

namespace nvgpu {

struct StackShape {
  explicit StackShape(const Dims& shape) {
    require(shape.size() >= 2, "shape ", shape, " is not that of a matrix");
    batch = shape.range(0, shape.size() - 2);
    rows = shape[shape.size() - 2];
    columns = shape.back();
  }
  explicit StackShape(const Tensor& tensor) : StackShape(shape_of(tensor)) {}

  int64_t shorter() const { return std::min(rows, columns); }
  Dims of(const Dims& each) const { return join(batch, each); }

  Dims batch;
  int64_t rows, columns;
};

// Of x in a x = b.
inline Dims solution_shape(const Dims& a_shape, const Dims& b_shape) {
  const StackShape a(a_shape), b(b_shape);
  require(a.rows == b.rows, "a matrix of shape ", a_shape,
          " does not fit right-hand sides of shape ", b_shape);
  return join(broadcast_shapes(a.batch, b.batch), {a.columns, b.columns});
}

inline View checked_pivots(const Tensor& packed, const Tensor& pivots) {
  const StackShape shape(packed);
  require(shape_of(pivots) == shape.of({shape.shorter()}), "pivots of shape ", shape_of(pivots),
          " do not fit factors of shape ", shape_of(packed));
  return view(pivots);
}

}  // namespace nvgpu
