#include "backends/gpu/register/math/reduced_axes.h"
#include "headers/math/vector_norm_kernel.h"
#include "paddle/phi/kernels/dist_grad_kernel.h"
#include "paddle/phi/kernels/dist_kernel.h"
#include "paddle/phi/kernels/frobenius_norm_grad_kernel.h"
#include "paddle/phi/kernels/frobenius_norm_kernel.h"
#include "paddle/phi/kernels/l1_norm_grad_kernel.h"
#include "paddle/phi/kernels/l1_norm_kernel.h"
#include "paddle/phi/kernels/p_norm_grad_kernel.h"
#include "paddle/phi/kernels/p_norm_kernel.h"
#include "paddle/phi/kernels/squared_l2_norm_grad_kernel.h"
#include "paddle/phi/kernels/squared_l2_norm_kernel.h"

namespace nvgpu {
namespace {

void PNorm(Call& call, const Tensor& x, float p, int axis, float, bool keep_dim, bool as_vector,
           Tensor* out) {
  ops::p_norm(call, view(x), p,
              allocate_reduced(call, out, x, one_or_all(axis, as_vector), keep_dim));
}

void PNormGrad(Call& call, const Tensor& x, const Tensor& out, const Tensor& dout, float p,
               int axis, float, bool, bool as_vector, Tensor* dx) {
  const Dims reduced = one_or_all(axis, as_vector);
  ops::p_norm_grad(call, view(x), with_reduced_axes(view(out), x, reduced),
                   with_reduced_axes(view(dout), x, reduced), p, call.allocate_like(dx, x));
}

void FrobeniusNorm(Call& call, const Tensor& x, const phi::IntArray& axes, bool keep_dim,
                   bool reduce_all, Tensor* out) {
  ops::frobenius_norm(call, view(x),
                      allocate_reduced(call, out, x, reduced_axes(axes, reduce_all), keep_dim));
}

void FrobeniusNormGrad(Call& call, const Tensor& x, const Tensor& out, const Tensor& dout,
                       const phi::IntArray& axes, bool, bool reduce_all, Tensor* dx) {
  const Dims reduced = reduced_axes(axes, reduce_all);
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

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(p_norm, PNorm, kFloats) {}
NVGPU_VIEW_KERNEL(p_norm_grad, PNormGrad, kFloats) {}
NVGPU_VIEW_KERNEL(frobenius_norm, FrobeniusNorm, kInexact) {}
NVGPU_VIEW_KERNEL(frobenius_norm_grad, FrobeniusNormGrad, kInexact) {}
NVGPU_VIEW_KERNEL(l1_norm, L1Norm, kFloats) {}
NVGPU_VIEW_KERNEL(l1_norm_grad, L1NormGrad, kFloats) {}
NVGPU_VIEW_KERNEL(squared_l2_norm, SquaredL2Norm, kFloats) {}
NVGPU_VIEW_KERNEL(squared_l2_norm_grad, SquaredL2NormGrad, kFloats) {}
NVGPU_VIEW_KERNEL(dist, Dist, kFloats) {}
NVGPU_VIEW_KERNEL(dist_grad, DistGrad, kFloats) {}
