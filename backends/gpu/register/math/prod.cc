#include "backends/gpu/register/math/reduced_axes.h"
#include "headers/math/prod_kernel.h"
#include "paddle/phi/kernels/prod_grad_kernel.h"
#include "paddle/phi/kernels/prod_kernel.h"

namespace nvgpu {
namespace {

void Prod(Call& call, const Tensor& x, const phi::IntArray& axes, bool keep_dim, bool reduce_all,
          Tensor* out) {
  ops::prod(call, view(x),
            allocate_reduced(call, out, x, reduced_axes(axes, reduce_all), keep_dim));
}

void ProdGrad(Call& call, const Tensor& x, const Tensor&, const Tensor& dout,
              const phi::IntArray& axes, bool, bool reduce_all, Tensor* dx) {
  ops::prod_grad(call, view(x), with_reduced_axes(view(dout), x, reduced_axes(axes, reduce_all)),
                 call.allocate(dx));
}

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(prod, Prod, kInexact, kIndices) {}
NVGPU_VIEW_KERNEL(prod_grad, ProdGrad, kInexact, kIndices) {}
