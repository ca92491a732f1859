#pragma once

// Factorisations of any stack of matrices. Each picks cuSOLVER or a kernel for small matrices.

#include "kernels/libraries/cusolver.h"
#include "kernels/linalg/matrices.h"

namespace nvgpu {

void require_square(const Matrices& a);

// Reads only one triangle of `a`.
Matrices solve_triangular(const Matrices& a, TriangularForm form, const Matrices& b);
// x a = b
Matrices solve_triangular_from_right(const Matrices& a, TriangularForm form, const Matrices& b);

// P a = L U
struct Lu {
  Matrices packed;  // U, and L without its diagonal of ones
  View pivots;      // int32, as in cusolver.h

  Matrices l() const;
  Matrices u() const;
  Matrices permuted(const Matrices& b) const;    // P b
  Matrices unpermuted(const Matrices& b) const;  // P^T b
  Matrices solve(const Matrices& b) const;
  Matrices solve_transposed(const Matrices& b) const;
  Matrices solve_adjoint(const Matrices& b) const;
};

struct LuResult {
  Lu factors;
  View info;  // int32, with the batch's shape
};
LuResult lu_of(const Matrices& a, bool pivoting = true);

// From the lower triangle. `info` is 0 where the matrix is positive definite.
struct CholeskyResult {
  Matrices packed;  // L is its lower triangle
  View info;
};
CholeskyResult cholesky_of(const Matrices& a);

// Throws if some matrix has a nonzero `info`, naming the first. It waits for the device.
void require_success(Context& ctx, const View& info, const char* fault);

// Q has `q_width` columns: none, min(rows, columns), or as many as it has rows.
struct Qr {
  Matrices q;
  Matrices packed;  // R is its upper triangle
};
Qr qr_of(const Matrices& a, int64_t q_width);

// In the two below, `values` is a real row, and a matrix that is not finite gives NaNs.
enum class Vectors { kNone, kThin, kFull };

// a = u diag(values) v^H, in descending order.
struct Svd {
  Matrices u, values, v;
};
Svd svd_of(const Matrices& a, Vectors vectors);

// From the lower triangle, in ascending order.
struct Eigensystem {
  Matrices values, vectors;
};
Eigensystem eigensystem_of(const Matrices& a, bool vectors);

}  // namespace nvgpu
