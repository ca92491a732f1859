#include <algorithm>

#include "headers/linalg/factorization_kernel.h"
#include "headers/tensor/diagonal_kernel.h"
#include "kernels/linalg/factors.h"
#include "kernels/primitives/copy.h"

namespace nvgpu {
namespace {

constexpr TriangularForm kLower{/*lower=*/true}, kUpper{/*lower=*/false};
constexpr TriangularForm kUnitUpper{/*lower=*/false, /*unit_diagonal=*/true};

Matrices mirrored_if(bool upper, const Matrices& a) { return upper ? a.adjoint() : a; }

Matrices top_left(const Matrices& a, int64_t size) { return a.rows(0, size).columns(0, size); }

}  // namespace

void ops::cholesky(Context& ctx, const View& a, bool upper, const View& out) {
  const auto [packed, info] = cholesky_of(mirrored_if(upper, {ctx, a}));
  (upper ? triu : tril)(ctx, converted(ctx, mirrored_if(upper, packed).view(), out.dtype), 0, out);
  require_success(ctx, info, "not positive definite");
}

void ops::cholesky_grad(Context& ctx, const View& out, const View& dout, bool upper,
                        const View& da) {
  const Matrices l = mirrored_if(upper, {ctx, out}), dl = mirrored_if(upper, {ctx, dout});
  const Matrices middle = 0.5 * (l.adjoint() * dl.lower()).hermitian_from_lower();
  solve_triangular_from_right(l, kLower, solve_triangular(l.adjoint(), kUpper, middle)).store(da);
}

void ops::lu(Context& ctx, const View& a, bool pivoting, const View& packed, const View& pivots,
             const View& info) {
  const LuResult result = lu_of({ctx, a}, pivoting);
  result.factors.packed.store(packed);
  copy(ctx, result.factors.pivots, pivots);
  copy(ctx, result.info, info);
}

// Beside or below the square part, the factors are the solutions of triangular systems.
void ops::lu_grad(Context& ctx, const View& packed, const View& pivots, const View& dpacked,
                  const View& da) {
  const Lu lu{{ctx, packed}, pivots};
  const Matrices incoming(ctx, dpacked);
  const int64_t m = incoming.height(), n = incoming.width(), k = std::min(m, n);
  const Matrices square = top_left(lu.packed, k);
  const Matrices l_adjoint = square.unit_lower().adjoint(), u_adjoint = square.upper().adjoint();
  const Matrices result = incoming.new_column_major(incoming.batch(), m, n);
  Matrices dl = top_left(incoming, k).lower(-1), du = top_left(incoming, k).upper();
  if (n > k) {
    const Matrices beside = solve_triangular(l_adjoint, kUnitUpper, incoming.columns(k, n - k));
    beside.store(result.columns(k, n - k));
    dl = dl - beside * lu.packed.columns(k, n - k).adjoint();
  } else if (m > k) {
    const Matrices below = solve_triangular_from_right(u_adjoint, kLower, incoming.rows(k, m - k));
    below.store(result.rows(k, m - k));
    du = du - lu.packed.rows(k, m - k).adjoint() * below;
  }
  const Matrices middle = (l_adjoint * dl).lower(-1) + (du * u_adjoint).upper();
  solve_triangular_from_right(u_adjoint, kLower, solve_triangular(l_adjoint, kUnitUpper, middle))
      .store(top_left(result, k));
  lu.unpermuted(result).store(da);
}

void ops::lu_unpack(Context& ctx, const View& packed, const View& pivots, const OptionalView& p,
                    const OptionalView& l, const OptionalView& u) {
  const Lu lu{{ctx, packed}, pivots};
  if (p) lu.permuted(lu.packed.identity(lu.packed.height())).transposed().store(*p);
  if (l) lu.l().store(*l);
  if (u) lu.u().store(*u);
}

void ops::lu_unpack_grad(Context& ctx, const View& dl, const View& du, const View& dpacked) {
  const Matrices below = Matrices(ctx, dl).lower(-1), above = Matrices(ctx, du).upper();
  const int64_t k = above.height();
  const Matrices result = below.new_column_major(below.batch(), below.height(), above.width());
  below.store(result.columns(0, k));
  above.store(result.rows(0, k));
  (top_left(below, k) + top_left(above, k)).store(top_left(result, k));
  result.store(dpacked);
}

void ops::qr(Context& ctx, const View& a, const OptionalView& q, const View& r) {
  const Qr factors = qr_of({ctx, a}, q ? q->shape.back() : 0);
  if (q) factors.q.store(*q);
  factors.packed.rows(0, r.shape[r.rank() - 2]).upper().store(r);
}

// The square part of a wide matrix decides Q, and the rest of R is Q^H times the rest of it.
void ops::qr_grad(Context& ctx, const View& a, const OptionalView& given_q, const View& r,
                  const OptionalView& given_dq, const View& dr, const View& da) {
  if (da.empty()) return;
  const Matrices input(ctx, a), incoming = Matrices(ctx, dr).upper();
  const int64_t n = input.width(), k = incoming.height();
  const Matrices q = given_q ? Matrices(ctx, *given_q) : qr_of(input, k).q;
  const Matrices triangle = Matrices(ctx, r).columns(0, k), drest = incoming.columns(k, n - k);
  Matrices dq = input.columns(k, n - k) * drest.adjoint();
  if (given_dq) dq = dq + Matrices(ctx, *given_dq);

  const Matrices middle = triangle * incoming.columns(0, k).adjoint() - dq.adjoint() * q;
  const Matrices result = input.new_column_major(input.batch(), input.height(), n);
  solve_triangular_from_right(triangle.adjoint(), kLower, dq + q * middle.hermitian_from_lower())
      .store(result.columns(0, k));
  (q * drest).store(result.columns(k, n - k));
  result.store(da);
}

}  // namespace nvgpu
