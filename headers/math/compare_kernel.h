#pragma once

#include "headers/context.h"

namespace nvgpu::ops {

// Inputs share a dtype and broadcast to `out`, which is bool. Complex numbers are ordered by their
// real parts, and then by their imaginary parts.

void equal(Context& ctx, const View& x, const View& y, const View& out);
void not_equal(Context& ctx, const View& x, const View& y, const View& out);
void less_than(Context& ctx, const View& x, const View& y, const View& out);
void less_equal(Context& ctx, const View& x, const View& y, const View& out);
void greater_than(Context& ctx, const View& x, const View& y, const View& out);
void greater_equal(Context& ctx, const View& x, const View& y, const View& out);

// |x - y| <= absolute + relative * |y|. An infinity is close only to itself.
struct Tolerance {
  Scalar relative, absolute;
  bool equal_nan;
};
void isclose(Context& ctx, const View& x, const View& y, const Tolerance& tolerance,
             const View& out);

// These give one value. Tensors of different shapes are not equal.
void allclose(Context& ctx, const View& x, const View& y, const Tolerance& tolerance,
              const View& out);
void equal_all(Context& ctx, const View& x, const View& y, const View& out);
void is_empty(Context& ctx, const Dims& shape, const View& out);

// A complex number is NaN or infinite if either of its parts is.
void isnan(Context& ctx, const View& x, const View& out);
void isinf(Context& ctx, const View& x, const View& out);
void isfinite(Context& ctx, const View& x, const View& out);

}  // namespace nvgpu::ops
