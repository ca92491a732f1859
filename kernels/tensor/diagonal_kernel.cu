#include <algorithm>

#include "headers/tensor/diagonal_kernel.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/for_each.cuh"
#include "kernels/primitives/sum_to.h"

namespace nvgpu {
namespace {

// Keeps the diagonals from `lowest` to `highest`.
struct KeepBand {
  int64_t lowest, highest;
  template <class T>
  __device__ void operator()(T& out, T x, int64_t row, int64_t column) const {
    out = column - row >= lowest && column - row <= highest ? x : T(0);
  }
};

void keep_band(Context& ctx, const View& x, const KeepBand& band, const View& out) {
  require(x.rank() >= 2, "shape ", x.shape, " is not that of a matrix");
  dispatch<Bits>(as_bits(x).dtype, [&](auto zero) {
    using T = decltype(zero);
    for_each(ctx, band, write<T>(as_bits(out)), read<T>(as_bits(x)),
             coordinate(x.shape, x.rank() - 2), coordinate(x.shape, x.rank() - 1));
  });
}

View diagonal_of(const View& x, const ops::Diagonal& which) {
  const int row_axis = normalize_axis(which.row_axis, x.rank());
  const int column_axis = normalize_axis(which.column_axis, x.rank());
  require(row_axis != column_axis, "a diagonal needs two axes, and both are ", row_axis);
  return x.diagonal(which.offset, row_axis, column_axis);
}

}  // namespace

void ops::tril(Context& ctx, const View& x, int offset, const View& out) {
  keep_band(ctx, x, {INT64_MIN, offset}, out);
}

void ops::triu(Context& ctx, const View& x, int offset, const View& out) {
  keep_band(ctx, x, {offset, INT64_MAX}, out);
}

void ops::diagonal(Context& ctx, const View& x, const Diagonal& which, const View& out) {
  copy(ctx, diagonal_of(x, which), out);
}

void ops::trace(Context& ctx, const View& x, const Diagonal& which, const View& out) {
  sum_to(ctx, diagonal_of(x, which), out.unsqueeze(out.rank()));
}

void ops::embed_diagonal(Context& ctx, const View& values, const Diagonal& which,
                         const Scalar& background, const View& out) {
  const View kept = unaliased(ctx, values, out);
  fill(ctx, background, out);
  copy(ctx, kept, diagonal_of(out, which));
}

void ops::replace_diagonal(Context& ctx, const View& x, const OptionalView& values,
                           const Diagonal& which, const View& out) {
  copy(ctx, x, out);
  const View target = diagonal_of(out, which);
  if (!values) return fill(ctx, 0, target);
  copy(ctx, reshaped(ctx, *values, target.shape), target);
}

void ops::fill_diagonal(Context& ctx, const View& x, const Scalar& value, int64_t offset, bool wrap,
                        const View& out) {
  copy(ctx, x, out);
  if (out.empty()) return;
  View matrix = out;
  while (matrix.rank() > 2) matrix = matrix.diagonal(0, 0, 1).move_axis(matrix.rank() - 2, 0);
  const int64_t rows = matrix.shape[0], columns = matrix.shape[1], period = columns + 1;

  // Fills `count` blocks of `height` rows each, from `first_row` on.
  const auto fill_blocks = [&](int64_t first_row, int64_t count, int64_t height) {
    const View blocks =
        matrix.slice(0, first_row, count * height).reshape({count, height, columns});
    fill(ctx, value, blocks.slice(1, 0, std::min(height, columns)).diagonal(offset, 1, 2));
  };
  const int64_t repeats = wrap ? rows / period : 0;
  fill_blocks(0, repeats, period);
  fill_blocks(repeats * period, 1, rows - repeats * period);
}

}  // namespace nvgpu
