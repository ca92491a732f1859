#include "backends/gpu/register/linalg/matrix_shapes.h"
#include "headers/linalg/determinant_kernel.h"
#include "paddle/phi/kernels/determinant_grad_kernel.h"
#include "paddle/phi/kernels/determinant_kernel.h"
#include "paddle/phi/kernels/slogdeterminant_grad_kernel.h"
#include "paddle/phi/kernels/slogdeterminant_kernel.h"

namespace nvgpu {
namespace {

void Determinant(Call& call, const Tensor& a, Tensor* out) {
  ops::determinant(call, view(a), call.allocate(out, StackShape(a).batch));
}

void DeterminantGrad(Call& call, const Tensor& a, const Tensor&, const Tensor& dout, Tensor* da) {
  const View incoming = view(dout);
  ops::determinant_grad(call, view(a), incoming, call.allocate(da, shape_of(a)));
}

// The first version stacks its two results.
void SlogDeterminant(Call& call, const Tensor& a, Tensor* out) {
  const View both = call.allocate(out, join({2}, StackShape(a).batch));
  ops::slogdet(call, view(a), both.select(0, 0), both.select(0, 1));
}

void SlogDeterminantGrad(Call& call, const Tensor& a, const Tensor&, const Tensor& dout,
                         Tensor* da) {
  const View both = view(dout);
  ops::slogdet_grad(call, view(a), both.select(0, 0), both.select(0, 1),
                    call.allocate(da, shape_of(a)));
}

void SlogDeterminantV2(Call& call, const Tensor& a, Tensor* sign, Tensor* logarithm) {
  const View input = view(a);
  const Dims batch = StackShape(a).batch;
  ops::slogdet(call, input, call.allocate(sign, batch, input.dtype),
               call.allocate(logarithm, batch, real_dtype(input.dtype)));
}

void SlogDeterminantV2Grad(Call& call, const Tensor& a, const Tensor&, const Tensor&,
                           const Tensor& dsign, const Tensor& dlogarithm, Tensor* da) {
  const View input = view(a), incoming = view(dlogarithm);
  // A real sign has no gradient, and Paddle may pass none.
  const View turning = is_complex(input.dtype) ? view(dsign) : incoming;
  ops::slogdet_grad(call, input, turning, incoming, call.allocate(da, input.shape));
}

}  // namespace
}  // namespace nvgpu

NVGPU_KERNEL(determinant, Determinant, kInexact) {}
NVGPU_KERNEL(determinant_grad, DeterminantGrad, kInexact) {}
NVGPU_KERNEL(slogdet, SlogDeterminant, kInexact) {}
NVGPU_KERNEL(slogdet_grad, SlogDeterminantGrad, kInexact) {}
NVGPU_KERNEL(slogdet_v2, SlogDeterminantV2, kInexact) { nvgpu::output_dtype_varies(kernel, 1); }
NVGPU_KERNEL(slogdet_v2_grad, SlogDeterminantV2Grad, kInexact) {}
