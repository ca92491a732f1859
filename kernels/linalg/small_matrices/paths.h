#pragma once

// Factorisations that give each matrix one thread or one block. They serve the emulator, and the
// GPU for matrices that the libraries would take one by one. Arguments are as in cusolver.h.

#include "kernels/libraries/cusolver.h"

namespace nvgpu::small_matrices {

// A thread takes a matrix, or a column of `b`.
void lu(Context& ctx, const View& a, const OptionalView& pivots, const View& info);
void cholesky(Context& ctx, const View& a, const View& info);
void solve_triangular(Context& ctx, const View& a, TriangularForm form, const View& b);

// The same for dense, row-major complex128. The eigenvalues end on the diagonal of `a`.
void eig(Context& ctx, const View& a, bool is_real, const View& vectors);

// A block takes a matrix. The reflections are LAPACK's, so the signs are too.
void qr(Context& ctx, const View& a, const View& q);

// One-sided Jacobi: rotates pairs of columns until their first `rows` elements are orthogonal, and
// gives the lengths of those parts. Any further rows get the product of the rotations.
void orthogonalize_columns(Context& ctx, const View& a, int64_t rows, const View& lengths);

// Where each row stood before the swaps. `pivots` is dense, and `order` is int32 [batch, rows].
void row_order(Context& ctx, const View& pivots, const View& order);

}  // namespace nvgpu::small_matrices
