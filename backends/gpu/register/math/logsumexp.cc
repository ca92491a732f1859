#include "backends/gpu/register/math/reduced_axes.h"
#include "headers/math/logsumexp_kernel.h"
#include "paddle/phi/kernels/logsumexp_grad_kernel.h"
#include "paddle/phi/kernels/logsumexp_kernel.h"

namespace nvgpu {
namespace {

void Logsumexp(Call& call, const Tensor& x, const std::vector<int>& axes, bool keep_dim,
               bool reduce_all, Tensor* out) {
  ops::logsumexp(call, view(x),
                 allocate_reduced(call, out, x, reduced_axes(axes, reduce_all), keep_dim));
}

void LogsumexpGrad(Call& call, const Tensor& x, const Tensor& out, const Tensor& dout,
                   const std::vector<int>& axes, bool, bool reduce_all, Tensor* dx) {
  const Dims reduced = reduced_axes(axes, reduce_all);
  ops::logsumexp_grad(call, view(x), with_reduced_axes(view(out), x, reduced),
                      with_reduced_axes(view(dout), x, reduced), call.allocate_like(dx, x));
}

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(logsumexp, Logsumexp, kFloats) {}
NVGPU_VIEW_KERNEL(logsumexp_grad, LogsumexpGrad, kFloats) {}
