#include "backends/gpu/register/reduction.h"
#include "headers/math/statistics_kernel.h"
#include "paddle/phi/kernels/logsumexp_grad_kernel.h"
#include "paddle/phi/kernels/logsumexp_kernel.h"
#include "paddle/phi/kernels/prod_grad_kernel.h"
#include "paddle/phi/kernels/prod_kernel.h"
#include "paddle/phi/kernels/reduce_variance_kernel.h"

// Paddle's headers for these include glog, which its wheel does not ship.
namespace phi {
template <class T, class Context>
void VarKernel(const Context&, const DenseTensor& x, const std::vector<int64_t>& axes,
               bool keep_dim, bool unbiased, double correction, DenseTensor* out);
template <class T, class Context>
void StdKernel(const Context&, const DenseTensor& x, const std::vector<int64_t>& axes,
               bool keep_dim, bool unbiased, double correction, DenseTensor* out);
template <class T, class Context>
void VarGradKernel(const Context&, const DenseTensor& x, const DenseTensor& dout,
                   const std::vector<int64_t>& axes, bool keep_dim, bool unbiased,
                   double correction, DenseTensor* dx);
template <class T, class Context>
void StdGradKernel(const Context&, const DenseTensor& x, const DenseTensor& out,
                   const DenseTensor& dout, const std::vector<int64_t>& axes, bool keep_dim,
                   bool unbiased, double correction, DenseTensor* dx);
}  // namespace phi

namespace nvgpu {
namespace {

using AxisList = std::vector<int64_t>;

void Prod(Call& call, const Tensor& x, const phi::IntArray& axes, bool keep_dim, bool reduce_all,
          Tensor* out) {
  ops::prod(call, view(x),
            allocate_reduced(call, out, x, reduce_all ? Dims{} : dims(axes), keep_dim));
}

void ProdGrad(Call& call, const Tensor& x, const Tensor&, const Tensor& dout,
              const phi::IntArray& axes, bool, bool reduce_all, Tensor* dx) {
  ops::prod_grad(call, view(x), with_reduced_axes(view(dout), x, reduce_all ? Dims{} : dims(axes)),
                 call.allocate(dx));
}

void Logsumexp(Call& call, const Tensor& x, const std::vector<int>& axes, bool keep_dim,
               bool reduce_all, Tensor* out) {
  ops::logsumexp(call, view(x),
                 allocate_reduced(call, out, x, reduce_all ? Dims{} : dims(axes), keep_dim));
}

void LogsumexpGrad(Call& call, const Tensor& x, const Tensor& out, const Tensor& dout,
                   const std::vector<int>& axes, bool, bool reduce_all, Tensor* dx) {
  const Dims reduced = reduce_all ? Dims{} : dims(axes);
  ops::logsumexp_grad(call, view(x), with_reduced_axes(view(out), x, reduced),
                      with_reduced_axes(view(dout), x, reduced), call.allocate_like(dx, x));
}

// Paddle passes `unbiased` as well, but has already folded it into the correction.
template <auto op>
void spread(Call& call, const Tensor& x, const AxisList& axes, bool keep_dim, bool,
            double correction, Tensor* out) {
  op(call, view(x), correction, allocate_reduced(call, out, x, dims(axes), keep_dim));
}
constexpr auto Var = spread<ops::variance>;
constexpr auto Std = spread<ops::standard_deviation>;

void Variance(Call& call, const Tensor& x, const AxisList& axes, bool keep_dim, Tensor* out) {
  Var(call, x, axes, keep_dim, false, 0, out);
}

void VarGrad(Call& call, const Tensor& x, const Tensor& dout, const AxisList& axes, bool, bool,
             double correction, Tensor* dx) {
  ops::variance_grad(call, view(x), with_reduced_axes(view(dout), x, dims(axes)), correction,
                     call.allocate_like(dx, x));
}

void StdGrad(Call& call, const Tensor& x, const Tensor&, const Tensor& dout, const AxisList& axes,
             bool, bool, double correction, Tensor* dx) {
  ops::standard_deviation_grad(call, view(x), with_reduced_axes(view(dout), x, dims(axes)),
                               correction, call.allocate_like(dx, x));
}

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(prod, Prod, NVGPU_INEXACT, NVGPU_INDICES) {}
NVGPU_VIEW_KERNEL(prod_grad, ProdGrad, NVGPU_INEXACT, NVGPU_INDICES) {}
NVGPU_VIEW_KERNEL(logsumexp, Logsumexp, NVGPU_FLOATS) {}
NVGPU_VIEW_KERNEL(logsumexp_grad, LogsumexpGrad, NVGPU_FLOATS) {}
NVGPU_VIEW_KERNEL(var, Var, NVGPU_FLOATS) {}
NVGPU_VIEW_KERNEL(var_grad, VarGrad, NVGPU_FLOATS) {}
NVGPU_VIEW_KERNEL(std, Std, NVGPU_FLOATS) {}
NVGPU_VIEW_KERNEL(std_grad, StdGrad, NVGPU_FLOATS) {}
NVGPU_VIEW_KERNEL(variance, Variance, NVGPU_FLOATS) {}
