// sources: ignore, since these kernels compute nothing: they pass a tensor's elements on.
//
// Paddle has them for plugins in too few dtypes or not at all. A static graph would run them on the
// CPU, and every op after them too.

#include "backends/gpu/register/kernel.h"
#include "headers/tensor/copy_kernel.h"
#include "paddle/phi/kernels/depend_kernel.h"
#include "paddle/phi/kernels/flatten_grad_kernel.h"
#include "paddle/phi/kernels/flatten_kernel.h"
#include "paddle/phi/kernels/nop_kernel.h"

namespace nvgpu {
namespace {

// Paddle has worked the shape out. In place, `x` has it already.
void regroup(Call& call, const Tensor& x, Tensor* out) {
  const View source = view(x).reshape(shape_of(*out));
  const View target = call.allocate(out, source.shape, source.dtype);
  if (target.data != source.data) ops::assign(call, source, target);
}

void Flatten(Call& call, const Tensor& x, int, int, Tensor* out) { regroup(call, x, out); }

void FlattenWithXShape(Call& call, const Tensor& x, int, int, Tensor* out, Tensor* /*shape*/) {
  regroup(call, x, out);
}

void FlattenGrad(Call& call, const Tensor& /*x*/, const Tensor& dout, Tensor* dx) {
  regroup(call, dout, dx);
}

// These two only order a graph's ops.
void Depend(Call&, const Tensor& x, const Tensors&, Tensor* out) {
  if (out != &x) out->ShareDataWith(x);
}
void Nop(Call&, const Tensor&, Tensor*) {}

}  // namespace
}  // namespace nvgpu

NVGPU_KERNEL(flatten, Flatten, kStorageTypes) {}
NVGPU_KERNEL(flatten_with_xshape, FlattenWithXShape, kStorageTypes) {}
NVGPU_KERNEL(flatten_grad, FlattenGrad, kStorageTypes) {}
NVGPU_KERNEL(depend, Depend, kAllTypes) { nvgpu::input_stays_put(kernel, 1); }
NVGPU_KERNEL(nop, Nop, kAllTypes) {}
