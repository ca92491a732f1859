#pragma once

// Triangular factors of stacks of matrices.

#include "headers/context.h"

namespace nvgpu::ops {

// Reads only the triangle that it returns, and the gradient is Hermitian. It waits for the device,
// to refuse a matrix that is not positive definite.
void cholesky(Context& ctx, const View& a, bool upper, const View& out);
void cholesky_grad(Context& ctx, const View& out, const View& dout, bool upper, const View& da);

// In LAPACK's form: both triangles in `packed`, and row swaps that count from 1. `info` is 0, or
// 1 + the position of the first zero pivot.
void lu(Context& ctx, const View& a, bool pivoting, const View& packed, const View& pivots,
        const View& info);
void lu_grad(Context& ctx, const View& packed, const View& pivots, const View& dpacked,
             const View& da);

// a = p l u
void lu_unpack(Context& ctx, const View& packed, const View& pivots, const OptionalView& p,
               const OptionalView& l, const OptionalView& u);
void lu_unpack_grad(Context& ctx, const View& dl, const View& du, const View& dpacked);

// The shapes of the outputs say whether the factorisation is reduced or complete.
void qr(Context& ctx, const View& a, const OptionalView& q, const View& r);

// Of a reduced factorisation. Without `q`, which then has no gradient, it is found again.
void qr_grad(Context& ctx, const View& a, const OptionalView& q, const View& r,
             const OptionalView& dq, const View& dr, const View& da);

}  // namespace nvgpu::ops
