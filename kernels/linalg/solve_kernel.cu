#include <cstdlib>

#include "headers/linalg/solve_kernel.h"
#include "kernels/linalg/factors.h"
#include "kernels/primitives/copy.h"

namespace nvgpu {
namespace {

constexpr char kSingular[] = "not invertible";

Matrices inverse_of(const Matrices& a) {
  require_square(a);
  const auto [factors, info] = lu_of(a);
  const Matrices inverse = factors.solve(a.identity(a.height()));
  require_success(a.context(), info, kSingular);
  return inverse;
}

// The gradient of the matrix in a x = b, from x and the gradient of b.
Matrices matrix_gradient(const Matrices& x, const Matrices& db) { return -1 * db * x.adjoint(); }

Matrices inverse_gradient(const Matrices& inverse, const Matrices& dinverse) {
  return matrix_gradient(inverse, inverse.adjoint() * dinverse);
}

Matrices lower_factor(const Matrices& factor, bool upper) {
  return upper ? factor.adjoint() : factor;
}

Matrices solve_cholesky(const Matrices& l, const Matrices& b) {
  return solve_triangular(l.adjoint(), {/*lower=*/false}, solve_triangular(l, {/*lower=*/true}, b));
}

// A power, and its derivative in one direction.
struct Sloped {
  Matrices value, slope;
  Sloped operator*(const Sloped& b) const {
    return {value * b.value, value * b.slope + slope * b.value};
  }
};

// For a positive exponent.
template <class T>
T raised(const T& base, int64_t exponent) {
  if (exponent == 1) return base;
  const T root = raised(base, exponent / 2), even = root * root;
  return exponent % 2 ? even * base : even;
}

}  // namespace

void ops::solve(Context& ctx, const View& a, const View& b, const View& x) {
  const auto [factors, info] = lu_of({ctx, a});
  factors.solve({ctx, b}).store(x);
  require_success(ctx, info, kSingular);
}

void ops::solve_grad(Context& ctx, const View& a, const View& x, const View& dx,
                     const OptionalView& da, const OptionalView& db) {
  const Matrices sides = lu_of(Matrices(ctx, a).adjoint()).factors.solve({ctx, dx});
  if (da) matrix_gradient({ctx, x}, sides).store(*da);
  if (db) sides.store(*db);
}

void ops::triangular_solve(Context& ctx, const View& a, const View& b,
                           const TriangularSystem& system, const View& x) {
  const Matrices stored(ctx, a);
  solve_triangular(system.transpose ? stored.transposed() : stored,
                   {system.upper == system.transpose, system.unit_diagonal}, {ctx, b})
      .store(x);
}

void ops::triangular_solve_grad(Context& ctx, const View& a, const View& x, const View& dx,
                                const TriangularSystem& system, const OptionalView& da,
                                const OptionalView& db) {
  const Matrices stored(ctx, a);
  const Matrices sides =
      solve_triangular(system.transpose ? stored.conjugated() : stored.adjoint(),
                       {system.upper != system.transpose, system.unit_diagonal}, {ctx, dx});
  if (da) {
    Matrices whole = matrix_gradient({ctx, x}, sides);
    if (system.transpose) whole = whole.transposed();
    const int unread = system.unit_diagonal;
    (system.upper ? whole.upper(unread) : whole.lower(-unread)).store(*da);
  }
  if (db) sides.store(*db);
}

void ops::cholesky_solve(Context& ctx, const View& factor, bool upper, const View& b,
                         const View& x) {
  solve_cholesky(lower_factor({ctx, factor}, upper), {ctx, b}).store(x);
}

void ops::cholesky_solve_grad(Context& ctx, const View& factor, bool upper, const View& x,
                              const View& dx, const OptionalView& dfactor, const OptionalView& db) {
  const Matrices l = lower_factor({ctx, factor}, upper).lower();
  const Matrices sides = solve_cholesky(l, {ctx, dx});
  if (dfactor) {
    const Matrices whole = matrix_gradient({ctx, x}, sides);
    lower_factor(((whole + whole.adjoint()) * l).lower(), upper).store(*dfactor);
  }
  if (db) sides.store(*db);
}

void ops::lu_solve(Context& ctx, const View& packed, const View& pivots, bool transpose,
                   const View& b, const View& x) {
  const Lu lu{{ctx, packed}, pivots};
  (transpose ? lu.solve_transposed({ctx, b}) : lu.solve({ctx, b})).store(x);
}

void ops::lu_solve_grad(Context& ctx, const View& packed, const View& pivots, bool transpose,
                        const View& x, const View& dx, const OptionalView& dpacked,
                        const OptionalView& db) {
  const Lu lu{{ctx, packed}, pivots};
  const Matrices incoming(ctx, dx);
  const Matrices sides =
      transpose ? lu.solve(incoming.conjugated()).conjugated() : lu.solve_adjoint(incoming);
  if (dpacked) {
    const Matrices whole = matrix_gradient({ctx, x}, sides);
    const Matrices product = lu.permuted(transpose ? whole.transposed() : whole);
    ((product * lu.u().adjoint()).lower(-1) + (lu.l().adjoint() * product).upper()).store(*dpacked);
  }
  if (db) sides.store(*db);
}

void ops::inverse(Context& ctx, const View& a, const View& out) { inverse_of({ctx, a}).store(out); }

void ops::inverse_grad(Context& ctx, const View& out, const View& dout, const View& da) {
  inverse_gradient({ctx, out}, {ctx, dout}).store(da);
}

void ops::matrix_power(Context& ctx, const View& a, int exponent, const View& out) {
  const Matrices base(ctx, a);
  require_square(base);
  if (exponent == 0) return base.identity(base.height()).store(out);
  raised(exponent < 0 ? inverse_of(base) : base, std::llabs(exponent)).store(out);
}

void ops::matrix_power_grad(Context& ctx, const View& a, int exponent, const View& dout,
                            const View& da) {
  if (exponent == 0) return fill(ctx, 0, da);
  const Matrices base = exponent < 0 ? inverse_of({ctx, a}) : Matrices(ctx, a);
  const Matrices dbase = raised(Sloped{base.adjoint(), {ctx, dout}}, std::llabs(exponent)).slope;
  (exponent < 0 ? inverse_gradient(base, dbase) : dbase).store(da);
}

}  // namespace nvgpu
