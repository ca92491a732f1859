#include "backends/gpu/register/kernel.h"
#include "headers/linalg/multi_dot_kernel.h"
#include "paddle/phi/kernels/multi_dot_grad_kernel.h"
#include "paddle/phi/kernels/multi_dot_kernel.h"

namespace nvgpu {
namespace {

// A vector is a row at the start of the chain, and a column at its end.
std::vector<View> chain_of(const Tensors& inputs) {
  std::vector<View> matrices = views(inputs);
  require(matrices.size() >= 2, "the product needs at least two tensors");
  if (matrices.front().rank() == 1) matrices.front() = matrices.front().unsqueeze(0);
  if (matrices.back().rank() == 1) matrices.back() = matrices.back().unsqueeze(1);
  for (const View& matrix : matrices) require(matrix.rank() == 2, matrix.shape, " is no matrix");
  return matrices;
}

View as_product_of(const std::vector<View>& matrices, const View& result) {
  return result.reshape({matrices.front().shape[0], matrices.back().shape[1]});
}

void MultiDot(Call& call, const Tensors& inputs, Tensor* out) {
  const std::vector<View> matrices = chain_of(inputs);
  ops::multi_dot(call, matrices, as_product_of(matrices, call.allocate(out)));
}

void MultiDotGrad(Call& call, const Tensors& inputs, const Tensor& dout,
                  std::vector<Tensor*> wanted) {
  const std::vector<View> matrices = chain_of(inputs);
  std::vector<OptionalView> gradients(matrices.size());
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (!wanted[i]) continue;
    const View& matrix = matrices[i];
    gradients[i] =
        call.allocate(wanted[i], shape_of(*inputs[i]), matrix.dtype).reshape(matrix.shape);
  }
  ops::multi_dot_grad(call, matrices, as_product_of(matrices, view(dout)), gradients);
}

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(multi_dot, MultiDot, kFloats) {}
NVGPU_VIEW_KERNEL(multi_dot_grad, MultiDotGrad, kFloats) {}
