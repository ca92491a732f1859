#pragma once

// Reductions in headers/ take their output with the input's rank, whatever `keepdim` says.

#include "backends/gpu/register/kernel.h"

namespace nvgpu {

// `reduced`, seen with size 1 along the axes of `x` that were reduced. No axes means all.
inline View with_reduced_axes(const View& reduced, const Tensor& x, const Dims& axes) {
  return reduced.reshape(reduced_shape(shape_of(x), axes));
}

// The shape is worked out here, since a static graph may not have known the axes.
inline View allocate_reduced(Call& call, Tensor* out, const Tensor& x, const Dims& axes,
                             bool keep_dim, std::optional<DType> dtype = {}) {
  const Dims kept = reduced_shape(shape_of(x), axes);
  const Dims marks = reduced_shape(Dims::filled(kept.size(), 0), axes);
  Dims shape;
  for (int axis = 0; axis < kept.size(); ++axis) {
    if (keep_dim || !marks[axis]) shape.push_back(kept[axis]);
  }
  return call.allocate(out, shape, dtype ? *dtype : dtype_of(out->dtype())).reshape(kept);
}

template <auto op, class Axes = phi::IntArray>
void reduction(Call& call, const Tensor& x, const Axes& axes, bool keep_dim, Tensor* out) {
  op(call, view(x), allocate_reduced(call, out, x, dims(axes), keep_dim));
}

}  // namespace nvgpu
