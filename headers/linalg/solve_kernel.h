#pragma once

// Linear systems. Every argument is a stack of matrices, and the batch dimensions broadcast.
// Those that need an inverse wait for the device, to refuse a singular matrix.

#include "headers/context.h"

namespace nvgpu::ops {

// a x = b
void solve(Context& ctx, const View& a, const View& b, const View& x);
void solve_grad(Context& ctx, const View& a, const View& x, const View& dx, const OptionalView& da,
                const OptionalView& db);

struct TriangularSystem {
  bool upper, transpose, unit_diagonal;
};
void triangular_solve(Context& ctx, const View& a, const View& b, const TriangularSystem& system,
                      const View& x);
void triangular_solve_grad(Context& ctx, const View& a, const View& x, const View& dx,
                           const TriangularSystem& system, const OptionalView& da,
                           const OptionalView& db);

// L L^H x = b, where `factor` is L or, if `upper`, its adjoint.
void cholesky_solve(Context& ctx, const View& factor, bool upper, const View& b, const View& x);
void cholesky_solve_grad(Context& ctx, const View& factor, bool upper, const View& x,
                         const View& dx, const OptionalView& dfactor, const OptionalView& db);

// With the results of `lu` for the matrix, or for its transpose.
void lu_solve(Context& ctx, const View& packed, const View& pivots, bool transpose, const View& b,
              const View& x);
void lu_solve_grad(Context& ctx, const View& packed, const View& pivots, bool transpose,
                   const View& x, const View& dx, const OptionalView& dpacked,
                   const OptionalView& db);

void inverse(Context& ctx, const View& a, const View& out);
void inverse_grad(Context& ctx, const View& out, const View& dout, const View& da);

void matrix_power(Context& ctx, const View& a, int exponent, const View& out);
void matrix_power_grad(Context& ctx, const View& a, int exponent, const View& dout, const View& da);

}  // namespace nvgpu::ops
