#include "backends/gpu/register/linalg/matrix_shapes.h"
#include "headers/linalg/spectral_kernel.h"
#include "headers/math/min_max_kernel.h"
#include "headers/tensor/copy_kernel.h"
#include "paddle/phi/kernels/eigh_grad_kernel.h"
#include "paddle/phi/kernels/eigh_kernel.h"
#include "paddle/phi/kernels/eigvalsh_grad_kernel.h"
#include "paddle/phi/kernels/eigvalsh_kernel.h"
#include "paddle/phi/kernels/lstsq_kernel.h"
#include "paddle/phi/kernels/matrix_rank_kernel.h"
#include "paddle/phi/kernels/matrix_rank_tol_kernel.h"
#include "paddle/phi/kernels/svd_grad_kernel.h"
#include "paddle/phi/kernels/svd_kernel.h"
#include "paddle/phi/kernels/svdvals_grad_kernel.h"
#include "paddle/phi/kernels/svdvals_kernel.h"

namespace nvgpu {
namespace {

using ops::RankTolerance;

View allocate_values(Call& call, const Tensor& a, Tensor* values) {
  const StackShape shape(a);
  return call.allocate(values, shape.of({shape.shorter()}), real_dtype(dtype_of(a.dtype())));
}

void Svd(Call& call, const Tensor& a, bool full, Tensor* u, Tensor* s, Tensor* vh) {
  const View input = view(a);
  const StackShape shape(a);
  const int64_t m = shape.rows, n = shape.columns, k = shape.shorter();
  ops::svd(call, input,
           {call.allocate(u, shape.of({m, full ? m : k}), input.dtype), allocate_values(call, a, s),
            call.allocate(vh, shape.of({full ? n : k, n}), input.dtype)});
}

void SvdGrad(Call& call, const Tensor& a, const Tensor& u, const Tensor& vh, const Tensor& s,
             const OptionalTensor& du, const OptionalTensor& dvh, const OptionalTensor& ds, bool,
             Tensor* da) {
  const OptionalView left = view(du), values = view(ds), right = view(dvh);
  ops::svd_grad(call, {view(u), view(s), view(vh)}, left, values, right,
                call.allocate(da, shape_of(a)));
}

void Svdvals(Call& call, const Tensor& a, Tensor* s) {
  ops::svdvals(call, view(a), allocate_values(call, a, s));
}

void SvdvalsGrad(Call& call, const Tensor& a, const Tensor& ds, Tensor* da) {
  const View input = view(a), incoming = view(ds);
  ops::svdvals_grad(call, input, incoming, call.allocate(da, input.shape, input.dtype));
}

void Eigvalsh(Call& call, const Tensor& a, const std::string& triangle, bool values_only,
              Tensor* values, Tensor* vectors) {
  require(triangle == "L" || triangle == "U", "UPLO is '", triangle, "', and must be 'L' or 'U'");
  const View input = view(a);
  const View columns = call.allocate(vectors, values_only ? Dims{0} : input.shape, input.dtype);
  ops::eigh(call, input, triangle == "U", allocate_values(call, a, values),
            values_only ? std::nullopt : OptionalView(columns));
}

void EigvalshGrad(Call& call, const Tensor& vectors, const Tensor& dvalues, const std::string&,
                  bool, Tensor* da) {
  const View columns = view(vectors), incoming = view(dvalues);
  ops::eigvalsh_grad(call, columns, incoming, call.allocate(da, columns.shape, columns.dtype));
}

void Eigh(Call& call, const Tensor& a, const std::string& triangle, Tensor* values,
          Tensor* vectors) {
  Eigvalsh(call, a, triangle, /*values_only=*/false, values, vectors);
}

void EighGrad(Call& call, const Tensor& values, const Tensor& vectors, const Tensor& dvalues,
              const Tensor& dvectors, Tensor* da) {
  const View columns = view(vectors), incoming = view(dvectors);
  ops::eigh_grad(call, view(values), columns, view(dvalues), incoming,
                 call.allocate(da, columns.shape, columns.dtype));
}

void find_rank(Call& call, const Tensor& a, const RankTolerance& tolerance, bool hermitian,
               Tensor* out) {
  Dims shape = broadcast_shapes(StackShape(a).batch, tolerance.absolute.shape);
  if (tolerance.relative) shape = broadcast_shapes(shape, tolerance.relative->shape);
  ops::matrix_rank(call, view(a), tolerance, hermitian, call.allocate(out, shape, DType::kInt64));
}

RankTolerance given_or_automatic(const View& absolute, bool automatic) {
  return {absolute, {}, automatic ? RankTolerance::kAlways : RankTolerance::kNever};
}

void MatrixRank(Call& call, const Tensor& a, float tolerance, bool automatic, bool hermitian,
                Tensor* out) {
  const View absolute = call.scratch(DType::kFloat32, {});
  ops::full(call, automatic ? 0 : tolerance, absolute);
  find_rank(call, a, given_or_automatic(absolute, automatic), hermitian, out);
}

void MatrixRankTol(Call& call, const Tensor& a, const Tensor& tolerance, bool automatic,
                   bool hermitian, Tensor* out) {
  find_rank(call, a, given_or_automatic(view(tolerance), automatic), hermitian, out);
}

void MatrixRankAtolRtol(Call& call, const Tensor& a, const Tensor& absolute,
                        const OptionalTensor& relative, bool hermitian, Tensor* out) {
  find_rank(call, a, {view(absolute), view(relative), RankTolerance::kWhereAbsoluteIsZero},
            hermitian, out);
}

// Every driver is served by the SVD. As on the CPU, 'gels' assumes full rank, and the residuals are
// empty unless the system is overdetermined and has full rank, or with 'gelsy'.
void Lstsq(Call& call, const Tensor& a, const Tensor& b, const phi::Scalar& cutoff,
           const std::string& driver, Tensor* x, Tensor* residuals, Tensor* rank,
           Tensor* singular_values) {
  const StackShape shape(a);
  const View solution = call.allocate(x, solution_shape(shape_of(a), shape_of(b)));
  const View ranks = call.allocate(rank, shape.batch, DType::kInt32);
  ops::least_squares(call, view(a), view(b), driver == "gels" ? 0 : cutoff.to<double>(), solution,
                     ranks, allocate_values(call, a, singular_values));
  const bool has_residuals =
      shape.rows > shape.columns && driver != "gelsy" &&
      (driver == "gels" || ranks.empty() || ops::integer_range(call, ranks).least == shape.columns);
  const StackShape each(solution.shape);
  const View misses =
      call.allocate(residuals, has_residuals ? each.of({each.columns}) : Dims{0}, solution.dtype);
  if (has_residuals) ops::squared_residuals(call, view(a), view(b), solution, misses);
}

void gives_int64(phi::Kernel* kernel) { kernel->OutputAt(0).SetDataType(phi::DataType::INT64); }

}  // namespace
}  // namespace nvgpu

NVGPU_KERNEL(svd, Svd, kInexact) { nvgpu::output_dtype_varies(kernel, 1); }
NVGPU_KERNEL(svd_grad, SvdGrad, kInexact) {}
NVGPU_KERNEL(svdvals, Svdvals, kFloats) {}
NVGPU_KERNEL(svdvals_grad, SvdvalsGrad, kFloats) {}
NVGPU_KERNEL(eigh, Eigh, kInexact) { nvgpu::output_dtype_varies(kernel); }
NVGPU_KERNEL(eigh_grad, EighGrad, kInexact) {}
NVGPU_KERNEL(eigvalsh, Eigvalsh, kInexact) { nvgpu::output_dtype_varies(kernel); }
NVGPU_KERNEL(eigvalsh_grad, EigvalshGrad, kInexact) {}
NVGPU_KERNEL(matrix_rank, MatrixRank, kInexact) { nvgpu::gives_int64(kernel); }
NVGPU_KERNEL(matrix_rank_tol, MatrixRankTol, kInexact) { nvgpu::gives_int64(kernel); }
NVGPU_KERNEL(matrix_rank_atol_rtol, MatrixRankAtolRtol, kInexact) { nvgpu::gives_int64(kernel); }
NVGPU_KERNEL(lstsq, Lstsq, kWideFloats) { kernel->OutputAt(2).SetDataType(phi::DataType::INT32); }
