#include <algorithm>

#include "headers/linalg/spectral_kernel.h"
#include "headers/math/min_max_kernel.h"
#include "headers/math/sum_kernel.h"
#include "kernels/linalg/factors.h"
#include "kernels/primitives/copy.h"

namespace nvgpu {
namespace {

// u diag(row) v^H
Matrices recomposed(const Matrices& u, const Matrices& row, const Matrices& v) {
  return times(u, row) * v.adjoint();
}

Matrices skew(const Matrices& a) { return a - a.adjoint(); }

// Element (i, j) is row[j] - row[i].
Matrices gaps(const Matrices& row) { return row - row.transposed(); }

// The part of `d` that is orthogonal to the columns of `basis`.
Matrices outside(const Matrices& basis, const Matrices& d) {
  return d - basis * (basis.adjoint() * d);
}

Matrices count_in_rows(const Matrices& flags) {
  return reduce_each_matrix(ops::sum, flags.as(DType::kInt64));
}

}  // namespace

void ops::svd(Context& ctx, const View& a, const SvdParts& out) {
  const bool thin = out.u.shape.back() == out.vh.shape[out.vh.rank() - 2];
  const Svd found = svd_of({ctx, a}, thin ? Vectors::kThin : Vectors::kFull);
  found.u.store(out.u);
  found.values.store_rows(out.s);
  found.v.adjoint().store(out.vh);
}

void ops::svd_grad(Context& ctx, const SvdParts& out, const OptionalView& given_du,
                   const OptionalView& ds, const OptionalView& dvh, const View& da) {
  const Matrices s = Matrices::of_rows(ctx, out.s);
  const int64_t k = s.width();
  const Matrices u = Matrices(ctx, out.u).columns(0, k);
  const Matrices v = Matrices(ctx, out.vh).rows(0, k).adjoint();
  Matrices diagonal = ds ? Matrices::of_rows(ctx, *ds) : s.number(0);
  if (!given_du && !dvh) return recomposed(u, diagonal, v).store(da);

  const auto zeros_like = [&](const Matrices& a) {
    return Matrices(ctx, a.number(0).view().broadcast_to(a.view().shape));
  };
  const Matrices du = given_du ? Matrices(ctx, *given_du).columns(0, k) : zeros_like(u);
  const Matrices dv = dvh ? Matrices(ctx, *dvh).rows(0, k).adjoint() : zeros_like(v);
  // How the loss turns the vectors among themselves. What moves them out of their span comes last.
  const Matrices left = skew(u.adjoint() * du), right = skew(v.adjoint() * dv);
  // The usual 1 / (s[j]^2 - s[i]^2) as partial fractions, so that no singular value is squared.
  const Matrices mixing = 0.5 * (over_unless_zero(left + right, gaps(s)) +
                                 over_unless_zero(left - right, s + s.transposed()));
  if (is_complex(u.dtype())) diagonal = diagonal + over_unless_zero(left.diagonal(), 2 * s);
  Matrices result = u * mixing.with_diagonal(diagonal) * v.adjoint();
  if (u.height() > k) result = result + over_unless_zero(outside(u, du), s) * v.adjoint();
  if (v.height() > k) result = result + u * over_unless_zero(outside(v, dv), s).adjoint();
  result.store(da);
}

void ops::svdvals(Context& ctx, const View& a, const View& s) {
  svd_of({ctx, a}, Vectors::kNone).values.store_rows(s);
}

void ops::svdvals_grad(Context& ctx, const View& a, const View& ds, const View& da) {
  const Svd found = svd_of({ctx, a}, Vectors::kThin);
  recomposed(found.u, Matrices::of_rows(ctx, ds), found.v).store(da);
}

void ops::eigh(Context& ctx, const View& a, bool upper, const View& values,
               const OptionalView& vectors) {
  const Matrices input(ctx, a);
  const Eigensystem found = eigensystem_of(upper ? input.adjoint() : input, vectors.has_value());
  found.values.store_rows(values);
  if (vectors) found.vectors.store(*vectors);
}

void ops::eigh_grad(Context& ctx, const View& values, const View& vectors, const View& dvalues,
                    const View& dvectors, const View& da) {
  const Matrices v(ctx, vectors), turn = 0.5 * skew(v.adjoint() * Matrices(ctx, dvectors));
  const Matrices mixing = over_unless_zero(turn, gaps(Matrices::of_rows(ctx, values)));
  (v * mixing.with_diagonal(Matrices::of_rows(ctx, dvalues)) * v.adjoint()).store(da);
}

void ops::eigvalsh_grad(Context& ctx, const View& vectors, const View& dvalues, const View& da) {
  const Matrices v(ctx, vectors);
  recomposed(v, Matrices::of_rows(ctx, dvalues), v).store(da);
}

void ops::matrix_rank(Context& ctx, const View& a, const RankTolerance& tolerance, bool hermitian,
                      const View& out) {
  const Matrices input(ctx, a);
  if (a.empty()) return fill(ctx, 0, out);
  const Matrices s = hermitian ? magnitudes(eigensystem_of(input, /*vectors=*/false).values)
                               : svd_of(input, Vectors::kNone).values;
  const Matrices absolute = Matrices::of_numbers(ctx, tolerance.absolute).as(s.dtype());
  const double rounding = epsilon_of(s.dtype()) * std::max(input.height(), input.width());
  Matrices relative = s.number(tolerance.automatic == RankTolerance::kNever ? 0 : rounding);
  if (tolerance.relative) {
    relative = Matrices::of_numbers(ctx, *tolerance.relative).as(s.dtype());
  } else if (tolerance.automatic == RankTolerance::kWhereAbsoluteIsZero) {
    relative = where(absolute, s.number(0), relative);
  }
  const Matrices scaled = times(relative, reduce_each_matrix(max, s));
  count_in_rows(greater(s, where(greater(scaled, absolute), scaled, absolute))).store_numbers(out);
}

void ops::least_squares(Context& ctx, const View& a, const View& b, double cutoff, const View& x,
                        const View& rank, const View& singular_values) {
  const auto [u, s, v] = svd_of({ctx, a}, Vectors::kThin);
  if (cutoff < 0) cutoff = epsilon_of(s.dtype());
  const Matrices kept = greater(s, cutoff * s.columns(0, std::min<int64_t>(s.width(), 1)));
  (where(kept, over(v, s), v.number(0)) * (u.adjoint() * Matrices(ctx, b))).store(x);
  count_in_rows(kept).store_numbers(rank);
  s.store_rows(singular_values);
}

void ops::squared_residuals(Context& ctx, const View& a, const View& b, const View& x,
                            const View& out) {
  const Matrices misses = Matrices(ctx, a) * Matrices(ctx, x) - Matrices(ctx, b);
  reduce_each_column(sum, times(misses, misses.conjugated())).store_rows(out);
}

}  // namespace nvgpu
