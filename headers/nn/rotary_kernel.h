#pragma once

// Rotary position embedding: each pair of a head's features is turned by its token's angle.

#include "headers/context.h"

namespace nvgpu {

struct Rotation {
  // [batch or 1, length, width], in any float type. With `positions` the first axis is 1. Half the
  // width means that neighbours share an entry.
  View cos, sin;
  // int64 [batch, length]: each token's row of the tables, if that is not its own place.
  OptionalView positions;
  // Otherwise feature i goes with feature i + width / 2.
  bool pairs_neighbours;
};

namespace ops {

// Tables in scratch memory, in which pair i turns by position / base^(2 i / width).
Rotation usual_rotation(Context& ctx, int64_t length, int64_t width, double base, DType dtype);

// Of [batch, length, heads, width]. `out` may be `x`.
void rotate(Context& ctx, const View& x, const Rotation& rotation, const View& out);
void rotate_grad(Context& ctx, const View& dout, const Rotation& rotation, const View& dx);

}  // namespace ops
}  // namespace nvgpu
