#include "backends/gpu/register/math/reduced_axes.h"
#include "headers/math/variance_kernel.h"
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

NVGPU_VIEW_KERNEL(var, Var, kFloats) {}
NVGPU_VIEW_KERNEL(var_grad, VarGrad, kFloats) {}
NVGPU_VIEW_KERNEL(std, Std, kFloats) {}
NVGPU_VIEW_KERNEL(std_grad, StdGrad, kFloats) {}
NVGPU_VIEW_KERNEL(variance, Variance, kFloats) {}
