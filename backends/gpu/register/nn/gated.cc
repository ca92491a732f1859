#include "backends/gpu/register/kernel.h"
#include "headers/nn/gated_kernel.h"
#include "paddle/phi/kernels/maxout_grad_kernel.h"
#include "paddle/phi/kernels/maxout_kernel.h"

// Paddle's headers define these two as well, with code that we have no use for.
namespace phi {
template <class T, class Context>
void SwiGLUKernel(const Context&, const DenseTensor& x, const paddle::optional<DenseTensor>& y,
                  DenseTensor* out);
template <class T, class Context>
void SwiGLUGradKernel(const Context&, const DenseTensor& x, const paddle::optional<DenseTensor>& y,
                      const DenseTensor& dout, DenseTensor* dx, DenseTensor* dy);
}  // namespace phi

namespace nvgpu {
namespace {

struct GateAndValue {
  View gate, value;
};

GateAndValue halves(const View& both) {
  require(both.rank() > 0 && both.shape.back() % 2 == 0,
          "without y, the last dimension of x must be even, but x has shape ", both.shape);
  const int64_t width = both.shape.back() / 2;
  return {both.slice(both.rank() - 1, 0, width), both.slice(both.rank() - 1, width, width)};
}

GateAndValue operands(const Tensor& x, const OptionalTensor& y) {
  if (!y) return halves(view(x));
  require(x.dims() == y->dims(), "x has shape ", shape_of(x), ", but y has shape ", shape_of(*y));
  return {view(x), view(*y)};
}

void SwiGLU(Call& call, const Tensor& x, const OptionalTensor& y, Tensor* out) {
  const auto [gate, value] = operands(x, y);
  ops::swiglu(call, gate, value, call.allocate(out, gate.shape));
}

void SwiGLUGrad(Call& call, const Tensor& x, const OptionalTensor& y, const Tensor& dout,
                Tensor* dx, Tensor* dy) {
  const auto [gate, value] = operands(x, y);
  if (y) {
    ops::swiglu_grad(call, gate, value, view(dout), call.allocate_if_wanted(dx),
                     call.allocate_if_wanted(dy));
  } else if (dx) {
    const auto [dgate, dvalue] = halves(call.allocate(dx));
    ops::swiglu_grad(call, gate, value, view(dout), dgate, dvalue);
  }
}

void MaxOut(Call& call, const Tensor& x, int groups, int axis, Tensor* out) {
  ops::maxout(call, view(x), groups, normalize_axis(axis, x.dims().size()), call.allocate(out));
}

void MaxOutGrad(Call& call, const Tensor& x, const Tensor&, const Tensor& dout, int groups,
                int axis, Tensor* dx) {
  ops::maxout_grad(call, view(x), view(dout), groups, normalize_axis(axis, x.dims().size()),
                   call.allocate(dx));
}

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(swiglu, SwiGLU, kFloats) {}
NVGPU_VIEW_KERNEL(swiglu_grad, SwiGLUGrad, kFloats) {}
NVGPU_VIEW_KERNEL(maxout, MaxOut, kFloats) {}
NVGPU_VIEW_KERNEL(maxout_grad, MaxOutGrad, kFloats) {}
