#include "backends/gpu/register/kernel.h"
#include "headers/math/renorm_kernel.h"
#include "paddle/phi/kernels/clip_by_norm_kernel.h"
#include "paddle/phi/kernels/norm_grad_kernel.h"
#include "paddle/phi/kernels/norm_kernel.h"
#include "paddle/phi/kernels/renorm_grad_kernel.h"
#include "paddle/phi/kernels/renorm_kernel.h"

namespace nvgpu {
namespace {

void Norm(Call& call, const Tensor& x, int axis, float epsilon, bool is_test, Tensor* out,
          Tensor* norm) {
  ops::l2_normalize(call, view(x), axis, epsilon, call.allocate_like(out, x),
                    call.allocate_if_wanted(is_test ? nullptr : norm));
}

void NormGrad(Call& call, const Tensor& x, const Tensor&, const Tensor& dout, int axis,
              float epsilon, bool, Tensor* dx) {
  ops::l2_normalize_grad(call, view(x), view(dout), axis, epsilon, call.allocate_like(dx, x));
}

// The shape that holds one value for each slice of `x` along `axis`.
Dims one_per_slice(const View& x, int axis) {
  const int kept = normalize_axis(axis, x.rank());
  return x.rank() == 0 ? Dims{} : Dims::filled(x.rank(), 1).with(kept, x.shape[kept]);
}

void Renorm(Call& call, const Tensor& x, float p, int axis, float max_norm, Tensor* out) {
  const View input = view(x);
  ops::renorm(call, input, one_per_slice(input, axis), p, max_norm, call.allocate_like(out, x));
}

void RenormGrad(Call& call, const Tensor& x, const Tensor& dout, float p, int axis, float max_norm,
                Tensor* dx) {
  const View input = view(x);
  ops::renorm_grad(call, input, view(dout), one_per_slice(input, axis), p, max_norm,
                   call.allocate_like(dx, x));
}

void ClipByNorm(Call& call, const Tensor& x, float max_norm, Tensor* out) {
  const View input = view(x);
  ops::renorm(call, input, {}, 2, max_norm, call.allocate_like(out, x));
}

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(norm, Norm, kFloats) {}
NVGPU_VIEW_KERNEL(norm_grad, NormGrad, kFloats) {}
NVGPU_VIEW_KERNEL(renorm, Renorm, kFloats) {}
NVGPU_VIEW_KERNEL(renorm_grad, RenormGrad, kFloats) {}
NVGPU_VIEW_KERNEL(clip_by_norm, ClipByNorm, kFloats) {}
