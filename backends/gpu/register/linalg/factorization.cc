#include "backends/gpu/register/linalg/matrix_shapes.h"
#include "headers/linalg/factorization_kernel.h"
#include "headers/tensor/copy_kernel.h"
#include "paddle/phi/kernels/cholesky_grad_kernel.h"
#include "paddle/phi/kernels/cholesky_kernel.h"
#include "paddle/phi/kernels/lu_grad_kernel.h"
#include "paddle/phi/kernels/lu_kernel.h"
#include "paddle/phi/kernels/lu_unpack_grad_kernel.h"
#include "paddle/phi/kernels/lu_unpack_kernel.h"
#include "paddle/phi/kernels/qr_grad_kernel.h"
#include "paddle/phi/kernels/qr_kernel.h"

namespace nvgpu {
namespace {

void Cholesky(Call& call, const Tensor& a, bool upper, Tensor* out) {
  ops::cholesky(call, view(a), upper, call.allocate(out, shape_of(a)));
}

void CholeskyGrad(Call& call, const Tensor& out, const Tensor& dout, bool upper, Tensor* da) {
  const View incoming = view(dout);
  ops::cholesky_grad(call, view(out), incoming, upper, call.allocate(da, shape_of(out)));
}

void LU(Call& call, const Tensor& a, bool pivoting, Tensor* packed, Tensor* pivots, Tensor* info) {
  const View input = view(a);
  const StackShape shape(a);
  ops::lu(call, input, pivoting, call.allocate(packed, input.shape),
          call.allocate(pivots, shape.of({shape.shorter()}), DType::kInt32),
          call.allocate(info, shape.batch, DType::kInt32));
}

void LUGrad(Call& call, const Tensor&, const Tensor& packed, const Tensor& pivots,
            const Tensor& dpacked, bool, Tensor* da) {
  const View incoming = view(dpacked);
  ops::lu_grad(call, view(packed), view(pivots), incoming, call.allocate(da, shape_of(packed)));
}

// An output that was not asked for is empty.
OptionalView allocate_if(Call& call, bool wanted, Tensor* out, const Dims& shape, DType dtype) {
  const View allocated = call.allocate(out, wanted ? shape : Dims{0}, dtype);
  return wanted ? OptionalView(allocated) : std::nullopt;
}

void LUUnpack(Call& call, const Tensor& packed, const Tensor& pivots, bool triangles,
              bool permutation, Tensor* p, Tensor* l, Tensor* u) {
  const View input = view(packed);
  const StackShape shape(packed);
  const int64_t m = shape.rows, k = shape.shorter();
  ops::lu_unpack(call, input, permutation ? checked_pivots(packed, pivots) : View{},
                 allocate_if(call, permutation, p, shape.of({m, m}), input.dtype),
                 allocate_if(call, triangles, l, shape.of({m, k}), input.dtype),
                 allocate_if(call, triangles, u, shape.of({k, shape.columns}), input.dtype));
}

void LUUnpackGrad(Call& call, const Tensor& packed, const Tensor&, const Tensor&, const Tensor&,
                  const Tensor&, const Tensor& dl, const Tensor& du, bool triangles, bool,
                  Tensor* dpacked) {
  if (!triangles) return ops::full(call, 0, call.allocate(dpacked, shape_of(packed)));
  const View below = view(dl), above = view(du);
  ops::lu_unpack_grad(call, below, above, call.allocate(dpacked, shape_of(packed)));
}

void Qr(Call& call, const Tensor& a, const std::string& mode, Tensor* q, Tensor* r) {
  require(mode == "reduced" || mode == "complete" || mode == "r", "mode is '", mode,
          "', and must be 'reduced', 'complete' or 'r'");
  const View input = view(a);
  const StackShape shape(a);
  const int64_t inner = mode == "complete" ? shape.rows : shape.shorter();
  ops::qr(call, input,
          allocate_if(call, mode != "r", q, shape.of({shape.rows, inner}), input.dtype),
          call.allocate(r, shape.of({inner, shape.columns})));
}

void QrGrad(Call& call, const Tensor& a, const Tensor& q, const Tensor& r, const Tensor& dq,
            const Tensor& dr, const std::string& mode, Tensor* da) {
  const StackShape shape(a);
  require(mode != "complete" || shape.rows <= shape.columns,
          "mode 'complete' has no gradient for a tall matrix, and the shape is ", shape_of(a));
  const bool has_q = mode != "r";
  const OptionalView incoming_q = has_q ? OptionalView(view(dq)) : std::nullopt;
  const View incoming_r = view(dr);
  ops::qr_grad(call, view(a), has_q ? OptionalView(view(q)) : std::nullopt, view(r), incoming_q,
               incoming_r, call.allocate(da, shape_of(a)));
}

}  // namespace
}  // namespace nvgpu

NVGPU_KERNEL(cholesky, Cholesky, kInexact) {}
NVGPU_KERNEL(cholesky_grad, CholeskyGrad, kInexact) {}
NVGPU_KERNEL(lu, LU, kInexact) {
  kernel->OutputAt(1).SetDataType(phi::DataType::INT32);
  kernel->OutputAt(2).SetDataType(phi::DataType::INT32);
}
NVGPU_KERNEL(lu_grad, LUGrad, kInexact) {}
NVGPU_KERNEL(lu_unpack, LUUnpack, kInexact) {}
NVGPU_KERNEL(lu_unpack_grad, LUUnpackGrad, kInexact) {}
NVGPU_KERNEL(qr, Qr, kInexact) {}
NVGPU_KERNEL(qr_grad, QrGrad, kInexact) {}
