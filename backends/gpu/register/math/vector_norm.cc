#include "backends/gpu/register/reduction.h"
#include "headers/math/vector_norm_kernel.h"
#include "paddle/phi/kernels/clip_by_norm_kernel.h"
#include "paddle/phi/kernels/dist_grad_kernel.h"
#include "paddle/phi/kernels/dist_kernel.h"
#include "paddle/phi/kernels/frobenius_norm_grad_kernel.h"
#include "paddle/phi/kernels/frobenius_norm_kernel.h"
#include "paddle/phi/kernels/l1_norm_grad_kernel.h"
#include "paddle/phi/kernels/l1_norm_kernel.h"
#include "paddle/phi/kernels/norm_grad_kernel.h"
#include "paddle/phi/kernels/norm_kernel.h"
#include "paddle/phi/kernels/p_norm_grad_kernel.h"
#include "paddle/phi/kernels/p_norm_kernel.h"
#include "paddle/phi/kernels/renorm_grad_kernel.h"
#include "paddle/phi/kernels/renorm_kernel.h"
#include "paddle/phi/kernels/squared_l2_norm_grad_kernel.h"
#include "paddle/phi/kernels/squared_l2_norm_kernel.h"

namespace nvgpu {
namespace {

void PNorm(Call& call, const Tensor& x, float p, int axis, float, bool keep_dim, bool as_vector,
           Tensor* out) {
  ops::p_norm(call, view(x), p,
              allocate_reduced(call, out, x, as_vector ? Dims{} : Dims{axis}, keep_dim));
}

void PNormGrad(Call& call, const Tensor& x, const Tensor& out, const Tensor& dout, float p,
               int axis, float, bool, bool as_vector, Tensor* dx) {
  const Dims reduced = as_vector ? Dims{} : Dims{axis};
  ops::p_norm_grad(call, view(x), with_reduced_axes(view(out), x, reduced),
                   with_reduced_axes(view(dout), x, reduced), p, call.allocate_like(dx, x));
}

void FrobeniusNorm(Call& call, const Tensor& x, const phi::IntArray& axes, bool keep_dim,
                   bool reduce_all, Tensor* out) {
  ops::frobenius_norm(call, view(x),
                      allocate_reduced(call, out, x, reduce_all ? Dims{} : dims(axes), keep_dim));
}

void FrobeniusNormGrad(Call& call, const Tensor& x, const Tensor& out, const Tensor& dout,
                       const phi::IntArray& axes, bool, bool reduce_all, Tensor* dx) {
  const Dims reduced = reduce_all ? Dims{} : dims(axes);
  ops::frobenius_norm_grad(call, view(x), with_reduced_axes(view(out), x, reduced),
                           with_reduced_axes(view(dout), x, reduced), call.allocate_like(dx, x));
}

void L1Norm(Call& call, const Tensor& x, Tensor* out) {
  const View input = view(x);
  ops::p_norm(call, input, 1, call.allocate(out, {}));
}

void SquaredL2Norm(Call& call, const Tensor& x, Tensor* out) {
  ops::squared_l2_norm(call, view(x), call.allocate(out).reshape({}));
}

template <auto op>
void whole_tensor_grad(Call& call, const Tensor& x, const Tensor& dout, Tensor* dx) {
  op(call, view(x), view(dout).reshape({}), call.allocate_like(dx, x));
}
constexpr auto L1NormGrad = whole_tensor_grad<ops::l1_norm_grad>;
constexpr auto SquaredL2NormGrad = whole_tensor_grad<ops::squared_l2_norm_grad>;

void Dist(Call& call, const Tensor& x, const Tensor& y, float p, Tensor* out) {
  ops::dist(call, view(x), view(y), p, call.allocate(out, {}));
}

void DistGrad(Call& call, const Tensor& x, const Tensor& y, const Tensor&, const Tensor& dout,
              float p, Tensor* dx, Tensor* dy) {
  ops::dist_grad(call, view(x), view(y), view(dout), p, call.allocate_if_wanted(dx),
                 call.allocate_if_wanted(dy));
}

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

NVGPU_VIEW_KERNEL(p_norm, PNorm, NVGPU_FLOATS) {}
NVGPU_VIEW_KERNEL(p_norm_grad, PNormGrad, NVGPU_FLOATS) {}
NVGPU_VIEW_KERNEL(frobenius_norm, FrobeniusNorm, NVGPU_INEXACT) {}
NVGPU_VIEW_KERNEL(frobenius_norm_grad, FrobeniusNormGrad, NVGPU_INEXACT) {}
NVGPU_VIEW_KERNEL(l1_norm, L1Norm, NVGPU_FLOATS) {}
NVGPU_VIEW_KERNEL(l1_norm_grad, L1NormGrad, NVGPU_FLOATS) {}
NVGPU_VIEW_KERNEL(squared_l2_norm, SquaredL2Norm, NVGPU_FLOATS) {}
NVGPU_VIEW_KERNEL(squared_l2_norm_grad, SquaredL2NormGrad, NVGPU_FLOATS) {}
NVGPU_VIEW_KERNEL(dist, Dist, NVGPU_FLOATS) {}
NVGPU_VIEW_KERNEL(dist_grad, DistGrad, NVGPU_FLOATS) {}
NVGPU_VIEW_KERNEL(norm, Norm, NVGPU_FLOATS) {}
NVGPU_VIEW_KERNEL(norm_grad, NormGrad, NVGPU_FLOATS) {}
NVGPU_VIEW_KERNEL(renorm, Renorm, NVGPU_FLOATS) {}
NVGPU_VIEW_KERNEL(renorm_grad, RenormGrad, NVGPU_FLOATS) {}
NVGPU_VIEW_KERNEL(clip_by_norm, ClipByNorm, NVGPU_FLOATS) {}
