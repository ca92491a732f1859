#include "backends/gpu/register/linalg/matrix_shapes.h"
#include "headers/linalg/solve_kernel.h"
#include "paddle/phi/kernels/cholesky_solve_grad_kernel.h"
#include "paddle/phi/kernels/cholesky_solve_kernel.h"
#include "paddle/phi/kernels/inverse_grad_kernel.h"
#include "paddle/phi/kernels/inverse_kernel.h"
#include "paddle/phi/kernels/lu_solve_grad_kernel.h"
#include "paddle/phi/kernels/lu_solve_kernel.h"
#include "paddle/phi/kernels/matrix_power_grad_kernel.h"
#include "paddle/phi/kernels/matrix_power_kernel.h"
#include "paddle/phi/kernels/solve_grad_kernel.h"
#include "paddle/phi/kernels/solve_kernel.h"
#include "paddle/phi/kernels/triangular_solve_grad_kernel.h"
#include "paddle/phi/kernels/triangular_solve_kernel.h"

namespace nvgpu {
namespace {

View allocate_solution(Call& call, const Tensor& a, const Tensor& b, Tensor* x) {
  return call.allocate(x, solution_shape(shape_of(a), shape_of(b)));
}

// As in NumPy 1, `b` holds vectors if it is one, or has one for each matrix.
bool holds_vectors(const Tensor& a, const Tensor& b) {
  const StackShape matrices(a);
  return b.dims().size() == 1 || shape_of(b) == matrices.of({matrices.rows});
}

View as_columns(const View& view, bool vectors) {
  return vectors ? view.unsqueeze(view.rank()) : view;
}

void Solve(Call& call, const Tensor& a, const Tensor& b, Tensor* x) {
  const bool vectors = holds_vectors(a, b);
  const View sides = as_columns(view(b), vectors);
  Dims shape = solution_shape(shape_of(a), sides.shape);
  if (vectors) shape.erase(shape.size() - 1);
  ops::solve(call, view(a), sides, as_columns(call.allocate(x, shape), vectors));
}

void SolveGrad(Call& call, const Tensor& a, const Tensor& b, const Tensor& x, const Tensor& dx,
               Tensor* da, Tensor* db) {
  const bool vectors = holds_vectors(a, b);
  const View incoming = as_columns(view(dx), vectors);
  ops::solve_grad(call, view(a), as_columns(view(x), vectors), incoming,
                  call.allocate_if_wanted(da),
                  db ? OptionalView(as_columns(call.allocate(db), vectors)) : std::nullopt);
}

void TriangularSolve(Call& call, const Tensor& a, const Tensor& b, bool upper, bool transpose,
                     bool unit_diagonal, Tensor* x) {
  ops::triangular_solve(call, view(a), view(b), {upper, transpose, unit_diagonal},
                        allocate_solution(call, a, b, x));
}

void TriangularSolveGrad(Call& call, const Tensor& a, const Tensor&, const Tensor& x,
                         const Tensor& dx, bool upper, bool transpose, bool unit_diagonal,
                         Tensor* da, Tensor* db) {
  const View incoming = view(dx);
  ops::triangular_solve_grad(call, view(a), view(x), incoming, {upper, transpose, unit_diagonal},
                             call.allocate_if_wanted(da), call.allocate_if_wanted(db));
}

void CholeskySolve(Call& call, const Tensor& b, const Tensor& factor, bool upper, Tensor* x) {
  ops::cholesky_solve(call, view(factor), upper, view(b), allocate_solution(call, factor, b, x));
}

void CholeskySolveGrad(Call& call, const Tensor&, const Tensor& factor, const Tensor& x,
                       const Tensor& dx, bool upper, Tensor* db, Tensor* dfactor) {
  const View incoming = view(dx);
  ops::cholesky_solve_grad(call, view(factor), upper, view(x), incoming,
                           call.allocate_if_wanted(dfactor), call.allocate_if_wanted(db));
}

bool is_transposed(const std::string& trans) {
  require(trans == "N" || trans == "T", "trans is '", trans, "', and must be 'N' or 'T'");
  return trans == "T";
}

void LuSolve(Call& call, const Tensor& b, const Tensor& packed, const Tensor& pivots,
             const std::string& trans, Tensor* x) {
  ops::lu_solve(call, view(packed), checked_pivots(packed, pivots), is_transposed(trans), view(b),
                allocate_solution(call, packed, b, x));
}

void LuSolveGrad(Call& call, const Tensor&, const Tensor& packed, const Tensor& pivots,
                 const Tensor& x, const Tensor& dx, const std::string& trans, Tensor* db,
                 Tensor* dpacked) {
  const View incoming = view(dx);
  ops::lu_solve_grad(call, view(packed), checked_pivots(packed, pivots), is_transposed(trans),
                     view(x), incoming, call.allocate_if_wanted(dpacked),
                     call.allocate_if_wanted(db));
}

void Inverse(Call& call, const Tensor& a, Tensor* out) {
  ops::inverse(call, view(a), call.allocate(out, shape_of(a)));
}

void InverseGrad(Call& call, const Tensor& out, const Tensor& dout, Tensor* da) {
  const View incoming = view(dout);
  ops::inverse_grad(call, view(out), incoming, call.allocate(da, shape_of(out)));
}

void MatrixPower(Call& call, const Tensor& a, int exponent, Tensor* out) {
  ops::matrix_power(call, view(a), exponent, call.allocate(out, shape_of(a)));
}

void MatrixPowerGrad(Call& call, const Tensor& a, const Tensor&, const Tensor& dout, int exponent,
                     Tensor* da) {
  const View incoming = view(dout);
  ops::matrix_power_grad(call, view(a), exponent, incoming, call.allocate(da, shape_of(a)));
}

}  // namespace
}  // namespace nvgpu

NVGPU_KERNEL(solve, Solve, kInexact) {}
NVGPU_KERNEL(solve_grad, SolveGrad, kInexact) {}
NVGPU_KERNEL(triangular_solve, TriangularSolve, kInexact) {}
NVGPU_KERNEL(triangular_solve_grad, TriangularSolveGrad, kInexact) {}
NVGPU_KERNEL(cholesky_solve, CholeskySolve, kInexact) {}
NVGPU_KERNEL(cholesky_solve_grad, CholeskySolveGrad, kInexact) {}
NVGPU_KERNEL(lu_solve, LuSolve, kInexact) {}
NVGPU_KERNEL(lu_solve_grad, LuSolveGrad, kInexact) {}
NVGPU_KERNEL(inverse, Inverse, kInexact) {}
NVGPU_KERNEL(inverse_grad, InverseGrad, kInexact) {}
NVGPU_KERNEL(matrix_power, MatrixPower, kInexact) {}
NVGPU_KERNEL(matrix_power_grad, MatrixPowerGrad, kInexact) {}
