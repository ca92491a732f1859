#pragma once

// Dense factorisations on cuSOLVER, and on cuBLAS for batches. Unless a function says otherwise, a
// matrix argument is a dense stack [batch, rows, columns] of column-major matrices, is not empty,
// and has no half type. `info` is int32 of shape [batch].

#include "headers/context.h"

namespace nvgpu {

struct TriangularForm {
  bool lower;
  bool unit_diagonal = false;
};

namespace cusolver {

// `a` becomes L and U. Step i swapped row i with row pivots[i] - 1; without `pivots`, no rows are
// swapped. `info` gets 1 + the position of the first zero pivot, or 0.
void lu(Context& ctx, const View& a, const OptionalView& pivots, const View& info);

// The lower triangle of `a` becomes L. `info` is 0 where the matrix is positive definite.
void cholesky(Context& ctx, const View& a, const View& info);

// `b` becomes the solution. `a` may also be row-major, and have any batch stride.
void solve_triangular(Context& ctx, const View& a, TriangularForm form, const View& b);

// The upper triangle of `a` becomes R. `q` has no columns, or at least min(rows, columns).
void qr(Context& ctx, const View& a, const View& q);

// Reads the lower triangle. With `vectors`, they replace `a`. It waits for the device.
void eigh(Context& ctx, const View& a, bool vectors, const View& values);

// It destroys `a`, which is finite, and waits. `values` is complex, and `vectors` is as LAPACK's.
void eig(Context& ctx, const View& a, const View& values, const OptionalView& vectors);

// It destroys `a`, which is finite and not wide, and waits for the device.
void svd(Context& ctx, const View& a, const View& u, const View& values, const View& v);

}  // namespace cusolver
}  // namespace nvgpu
