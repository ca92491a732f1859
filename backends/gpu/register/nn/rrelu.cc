#include "backends/gpu/register/kernel.h"
#include "backends/gpu/register/random_stream.h"
#include "headers/nn/rrelu_kernel.h"
#include "paddle/phi/kernels/rrelu_grad_kernel.h"
#include "paddle/phi/kernels/rrelu_kernel.h"

namespace nvgpu {
namespace {

// In inference every slope is the middle of the range.
void RRelu(Call& call, const Tensor& x, float lower, float upper, bool is_test, Tensor* out,
           Tensor* slopes) {
  const View input = view(x);
  const double middle = (double{lower} + upper) / 2;
  ops::rrelu(call, is_test ? RandomStream{} : next_random_stream(call), input,
             is_test ? middle : lower, is_test ? middle : upper, call.allocate(out, input.shape),
             slopes ? call.allocate(slopes, input.shape, input.dtype)
                    : call.scratch(input.dtype, input.shape));
}

void RReluGrad(Call& call, const Tensor&, const Tensor& slopes, const Tensor& dout, Tensor* dx) {
  const View gradient = view(dout);
  ops::rrelu_grad(call, view(slopes), gradient, call.allocate(dx, gradient.shape));
}

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(rrelu, RRelu, kFloats) {}
NVGPU_VIEW_KERNEL(rrelu_grad, RReluGrad, kFloats) {}
