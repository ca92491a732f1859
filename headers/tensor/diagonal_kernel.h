#pragma once

// Triangles and diagonals. A positive offset lies above the main diagonal.

#include "headers/context.h"

namespace nvgpu::ops {

// Zero each matrix above, or below, the diagonal at `offset`. Each is its own gradient.
void tril(Context& ctx, const View& x, int offset, const View& out);
void triu(Context& ctx, const View& x, int offset, const View& out);

// One diagonal of each matrix that two axes span. Seen as a view, it is the last axis.
struct Diagonal {
  int64_t offset = 0, row_axis = 0, column_axis = 1;
};

void diagonal(Context& ctx, const View& x, const Diagonal& which, const View& out);
void trace(Context& ctx, const View& x, const Diagonal& which, const View& out);

// `values`, broadcast, on the diagonal, and `background` elsewhere: the gradient of the two above.
void embed_diagonal(Context& ctx, const View& values, const Diagonal& which,
                    const Scalar& background, const View& out);

// `x` with other values on the diagonal, or with zeros if there are none.
void replace_diagonal(Context& ctx, const View& x, const OptionalView& values,
                      const Diagonal& which, const View& out);

// `x` with `value` on the diagonal through all its axes, moved by `offset` along the last. In a
// tall matrix it keeps to the top square, or with `wrap` starts again one row below each square.
void fill_diagonal(Context& ctx, const View& x, const Scalar& value, int64_t offset, bool wrap,
                   const View& out);

}  // namespace nvgpu::ops
