#include "backends/gpu/register/kernel.h"
#include "headers/indexing/along_axis_kernel.h"
#include "paddle/phi/kernels/index_sample_grad_kernel.h"
#include "paddle/phi/kernels/index_sample_kernel.h"
#include "paddle/phi/kernels/multiplex_grad_kernel.h"
#include "paddle/phi/kernels/multiplex_kernel.h"
#include "paddle/phi/kernels/put_along_axis_grad_kernel.h"
#include "paddle/phi/kernels/put_along_axis_kernel.h"
#include "paddle/phi/kernels/take_along_axis_grad_kernel.h"
#include "paddle/phi/kernels/take_along_axis_kernel.h"

namespace nvgpu {
namespace {

void TakeAlongAxis(Call& call, const Tensor& x, const Tensor& index, int axis, Tensor* out) {
  ops::take_along_axis(call, view(x), view(index), axis, call.allocate(out, shape_of(index)));
}

void TakeAlongAxisGrad(Call& call, const Tensor& x, const Tensor& index, const Tensor& dout,
                       int axis, Tensor* dx) {
  ops::take_along_axis_grad(call, view(index), view(dout), axis, call.allocate(dx, shape_of(x)));
}

void PutAlongAxis(Call& call, const Tensor& x, const Tensor& index, const Tensor& values, int axis,
                  const std::string& reduce, bool include_self, Tensor* out) {
  ops::put_along_axis(call, view(x), view(index), view(values), axis, reduce, include_self,
                      call.allocate(out));
}

void PutAlongAxisGrad(Call& call, const Tensor& x, const Tensor& index, const Tensor& values,
                      const Tensor& out, const Tensor& dout, int axis, const std::string& reduce,
                      bool include_self, Tensor* dx, Tensor* dvalues) {
  OptionalView of_values;
  if (dvalues) of_values = call.allocate(dvalues, shape_of(values), dtype_of(dout.dtype()));
  ops::put_along_axis_grad(call, view(x), view(index), view(values), view(out), view(dout), axis,
                           reduce, include_self, call.allocate_if_wanted(dx), of_values);
}

void IndexSample(Call& call, const Tensor& x, const Tensor& index, Tensor* out) {
  ops::index_sample(call, view(x), view(index), call.allocate(out, shape_of(index)));
}

void IndexSampleGrad(Call& call, const Tensor& x, const Tensor& index, const Tensor& dout,
                     Tensor* dx) {
  const View incoming = view(dout);
  ops::index_sample_grad(call, view(index), incoming, call.allocate(dx, shape_of(x)));
}

void Multiplex(Call& call, const Tensors& inputs, const Tensor& ids, Tensor* out) {
  ops::multiplex(call, views(inputs), view(ids), call.allocate(out));
}

void MultiplexGrad(Call& call, const Tensor& ids, const Tensor& dout,
                   std::vector<Tensor*> dinputs) {
  const View incoming = view(dout);
  std::vector<OptionalView> outputs;
  for (Tensor* dinput : dinputs) {
    outputs.emplace_back();
    if (dinput) outputs.back() = call.allocate(dinput, incoming.shape, incoming.dtype);
  }
  ops::multiplex_grad(call, view(ids), incoming, outputs);
}

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(take_along_axis, TakeAlongAxis, kAllTypes) {}
NVGPU_VIEW_KERNEL(take_along_axis_grad, TakeAlongAxisGrad, kAllTypes) {}
NVGPU_VIEW_KERNEL(put_along_axis, PutAlongAxis, kReals) {}
NVGPU_VIEW_KERNEL(put_along_axis_grad, PutAlongAxisGrad, kReals) {}
NVGPU_VIEW_KERNEL(index_sample, IndexSample, kInexact, kIndices) {}
NVGPU_VIEW_KERNEL(index_sample_grad, IndexSampleGrad, kInexact, kIndices) {}
NVGPU_KERNEL(multiplex, Multiplex, kInexact, kIndices) {}
NVGPU_KERNEL(multiplex_grad, MultiplexGrad, kInexact, kIndices) {}
