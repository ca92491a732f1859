#include "headers/linalg/determinant_kernel.h"
#include "headers/math/exponential_kernel.h"
#include "headers/math/min_max_kernel.h"
#include "headers/math/prod_kernel.h"
#include "headers/math/sign_kernel.h"
#include "headers/math/sum_kernel.h"
#include "headers/tensor/creation_kernel.h"
#include "kernels/linalg/factors.h"

namespace nvgpu {
namespace {

Lu square_lu(const Matrices& a) {
  require_square(a);
  return lu_of(a).factors;
}

// Numbers whose product is the determinant: the diagonal of U, negated at each swap.
Matrices signed_pivots(const Lu& lu) {
  Context& ctx = lu.packed.context();
  const View unmoved = ctx.scratch(DType::kInt32, {lu.packed.width()});
  ops::arange(ctx, 1, 1, unmoved);
  const Matrices swapped =
      greater(Matrices::of_rows(ctx, lu.pivots), Matrices::of_rows(ctx, unmoved));
  return where(swapped, -1 * lu.packed.diagonal(), lu.packed.diagonal());
}

Matrices determinant_of(const Lu& lu) { return reduce_each_matrix(ops::prod, signed_pivots(lu)); }

Matrices sign_of(const Matrices& pivots) {
  return reduce_each_matrix(ops::prod, each(ops::sign, pivots));
}

// A column's size is its largest magnitude. Columns of zeros do not count, and all zeros give 1.
Matrices least_column_size(const Matrices& a) {
  const Matrices sizes = reduce_each_column(ops::max, magnitudes(a));
  const Matrices largest = reduce_each_matrix(ops::max, sizes);
  const Matrices least = reduce_each_matrix(ops::min, where(sizes, sizes, largest));
  return where(least, least, least.number(1));
}

Matrices adjoint_inverse(const Lu& lu) {
  return lu.solve(lu.packed.identity(lu.packed.width())).adjoint();
}

}  // namespace

void ops::determinant(Context& ctx, const View& a, const View& out) {
  determinant_of(square_lu({ctx, a})).store_numbers(out);
}

// The cofactors are det(a) inverse(a)^T, and they are continuous. So a pivot of zero may be moved
// by as much as rounding would have moved the smallest column.
void ops::determinant_grad(Context& ctx, const View& a, const View& dout, const View& da) {
  if (da.empty()) return;
  const Matrices matrices(ctx, a);
  const Lu lu = square_lu(matrices);
  const Matrices nudge = epsilon_of(matrices.dtype()) * least_column_size(matrices);
  const Matrices pivots = lu.packed.diagonal();
  where(pivots, pivots, nudge).store(pivots);
  const Matrices weight = times(Matrices::of_numbers(ctx, dout), determinant_of(lu).conjugated());
  times(weight, adjoint_inverse(lu)).store(da);
}

void ops::slogdet(Context& ctx, const View& a, const View& sign, const View& logarithm) {
  const Matrices pivots = signed_pivots(square_lu({ctx, a}));
  sign_of(pivots).store_numbers(sign);
  reduce_each_matrix(sum, each(log, magnitudes(pivots))).store_numbers(logarithm);
}

void ops::slogdet_grad(Context& ctx, const View& a, const View& dsign, const View& dlogarithm,
                       const View& da) {
  const Lu lu = square_lu({ctx, a});
  Matrices weight = Matrices::of_numbers(ctx, dlogarithm).real();
  if (is_complex(a.dtype)) {
    // The sign can only turn, so the imaginary part of this is what counts.
    const Matrices turn =
        times(Matrices::of_numbers(ctx, dsign), sign_of(signed_pivots(lu)).conjugated());
    weight.store(turn.real());
    weight = turn;
  }
  times(weight, adjoint_inverse(lu)).store(da);
}

}  // namespace nvgpu
