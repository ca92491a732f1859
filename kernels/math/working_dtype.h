#pragma once

// For ops that take several steps, which must not each round to a half type or to an integer.

#include "kernels/primitives/copy.h"

namespace nvgpu {

// float, double or a complex type.
constexpr DType working_dtype(DType dtype) {
  return is_floating(dtype) || is_complex(dtype) ? compute_dtype(dtype) : DType::kFloat64;
}

inline View widened(Context& ctx, const View& view) {
  return converted(ctx, view, working_dtype(view.dtype));
}

// Calls write(result) with a tensor of `dtype`, and leaves its values in `out`.
template <class Write>
void write_as(Context& ctx, DType dtype, const View& out, Write write) {
  if (out.dtype == dtype) return write(out);
  const View result = ctx.scratch(dtype, out.shape);
  write(result);
  copy(ctx, result, out);
}

}  // namespace nvgpu
