#include "backends/gpu/register/kernel.h"
#include "headers/linalg/eig_kernel.h"
#include "paddle/phi/kernels/eig_grad_kernel.h"
#include "paddle/phi/kernels/eig_kernel.h"
#include "paddle/phi/kernels/eigvals_kernel.h"

namespace nvgpu {
namespace {

void Eig(Call& call, const Tensor& a, Tensor* values, Tensor* vectors) {
  const View input = view(a);
  const int rank = input.rank();
  require(rank >= 2 && input.shape[rank - 2] == input.shape.back(),
          "the input must hold square matrices, but has shape ", input.shape);
  const DType dtype =
      real_dtype(input.dtype) == DType::kFloat32 ? DType::kComplex64 : DType::kComplex128;
  ops::eig(call, input, call.allocate(values, input.shape.range(0, rank - 1), dtype),
           vectors ? OptionalView(call.allocate(vectors, input.shape, dtype)) : std::nullopt);
}

void Eigvals(Call& call, const Tensor& a, Tensor* values) { Eig(call, a, values, nullptr); }

void EigGrad(Call& call, const Tensor& values, const Tensor& vectors, const OptionalTensor& dvalues,
             const OptionalTensor& dvectors, Tensor* da) {
  const View result = call.allocate(da, shape_of(vectors), dtype_of(vectors.dtype()));
  if (!result.empty())
    ops::eig_grad(call, view(values), view(vectors), view(dvalues), view(dvectors), result);
}

}  // namespace
}  // namespace nvgpu

NVGPU_KERNEL(eig, Eig, kWideFloats, kComplexes) {
  output_dtype_varies(kernel, 0), output_dtype_varies(kernel, 1);
}
NVGPU_KERNEL(eig_grad, EigGrad, kWideFloats, kComplexes) { output_dtype_varies(kernel); }
NVGPU_KERNEL(eigvals, Eigvals, kWideFloats, kComplexes) { output_dtype_varies(kernel); }
