#include <algorithm>

#include "backends/gpu/register/kernel.h"
#include "headers/linalg/cross_kernel.h"
#include "paddle/phi/kernels/cross_grad_kernel.h"
#include "paddle/phi/kernels/cross_kernel.h"

namespace nvgpu {
namespace {

// Paddle's default, which no tensor has, asks for the first axis of size 3.
int vector_axis(const Tensor& x, const Tensor& y, int axis) {
  const Dims shape = shape_of(x);
  require(shape == shape_of(y), "the shapes ", shape, " and ", shape_of(y), " differ");
  const int found = axis == phi::DDim::kMaxRank
                        ? std::find(shape.begin(), shape.end(), 3) - shape.begin()
                        : normalize_axis(axis, shape.size());
  require(found < shape.size() && shape[found] == 3, "shape ", shape,
          " has no vectors of size 3 along the axis");
  return found;
}

void Cross(Call& call, const Tensor& x, const Tensor& y, int axis, Tensor* out) {
  ops::cross(call, view(x), view(y), vector_axis(x, y, axis), call.allocate(out));
}

void CrossGrad(Call& call, const Tensor& x, const Tensor& y, const Tensor& out_grad, int axis,
               Tensor* x_grad, Tensor* y_grad) {
  ops::cross_grad(call, view(x), view(y), view(out_grad), vector_axis(x, y, axis),
                  call.allocate_if_wanted(x_grad), call.allocate_if_wanted(y_grad));
}

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(cross, Cross, kInexact, kIndices) {}
NVGPU_VIEW_KERNEL(cross_grad, CrossGrad, kInexact, kIndices) {}
