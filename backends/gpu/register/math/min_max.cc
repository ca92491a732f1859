#include "backends/gpu/register/math/reduced_axes.h"
#include "headers/math/min_max_kernel.h"
#include "kernels/primitives/copy.h"
#include "paddle/phi/kernels/arg_min_max_kernel.h"
#include "paddle/phi/kernels/min_max_with_index_kernel.h"
#include "paddle/phi/kernels/reduce_amax_grad_kernel.h"
#include "paddle/phi/kernels/reduce_amax_kernel.h"
#include "paddle/phi/kernels/reduce_amin_grad_kernel.h"
#include "paddle/phi/kernels/reduce_amin_kernel.h"
#include "paddle/phi/kernels/reduce_max_grad_kernel.h"
#include "paddle/phi/kernels/reduce_max_kernel.h"
#include "paddle/phi/kernels/reduce_min_grad_kernel.h"
#include "paddle/phi/kernels/reduce_min_kernel.h"

namespace phi {
template <class T, class Context>
void MaxWithIndexGradKernel(const Context&, const DenseTensor& x, const DenseTensor& out,
                            const DenseTensor& index, const DenseTensor& dout, const Scalar& axis,
                            bool keep_dim, DenseTensor* dx);
template <class T, class Context>
void MinWithIndexGradKernel(const Context&, const DenseTensor& x, const DenseTensor& out,
                            const DenseTensor& index, const DenseTensor& dout, const Scalar& axis,
                            bool keep_dim, DenseTensor* dx);
}  // namespace phi

namespace nvgpu {
namespace {

constexpr auto Max = reduction<ops::max>;
constexpr auto Min = reduction<ops::min>;
constexpr auto AMax = reduction<ops::max, AxisList>;
constexpr auto AMin = reduction<ops::min, AxisList>;

template <class Axes>
void shared_grad(Call& call, const Tensor& x, const Tensor& out, const Tensor& dout,
                 const Axes& axes, bool, bool reduce_all, Tensor* dx) {
  const Dims reduced = reduced_axes(axes, reduce_all);
  ops::min_max_grad(call, view(x), with_reduced_axes(view(out), x, reduced),
                    with_reduced_axes(view(dout), x, reduced), call.allocate(dx));
}
constexpr auto ReduceMaxGrad = shared_grad<phi::IntArray>;
constexpr auto ReduceMinGrad = shared_grad<phi::IntArray>;
constexpr auto ReduceAMaxGrad = shared_grad<AxisList>;
constexpr auto ReduceAMinGrad = shared_grad<AxisList>;

template <auto op>
void position(Call& call, const Tensor& x, const phi::Scalar& axis, bool keep_dim, bool flatten,
              phi::DataType dtype, Tensor* out) {
  const DType index = dtype == phi::DataType::INT32 ? DType::kInt32 : DType::kInt64;
  const View positions =
      allocate_reduced(call, out, x, one_or_all(axis.to<int64_t>(), flatten), keep_dim, index);
  require(index == DType::kInt64 || x.numel() <= positions.numel() * int64_t{INT32_MAX},
          "int32 cannot hold the positions in shape ", shape_of(x));
  op(call, view(x), positions);
}
constexpr auto ArgMax = position<ops::argmax>;
constexpr auto ArgMin = position<ops::argmin>;

template <auto find>
void with_index(Call& call, const Tensor& x, const phi::Scalar& dim, bool keep_dim, bool flatten,
                Tensor* out, Tensor* index) {
  const Dims axes = one_or_all(dim.to<int64_t>(), flatten);
  const View input = view(x), values = allocate_reduced(call, out, x, axes, keep_dim);
  const View positions = allocate_reduced(call, index, x, axes, keep_dim, DType::kInt64);
  find(call, input, positions);
  if (flatten) {
    ops::min_max_at_index(call, reshaped(call, input, {input.numel()}), positions.flatten(), 0,
                          values.flatten());
  } else {
    ops::min_max_at_index(call, input, positions, normalize_axis(axes[0], input.rank()), values);
  }
}
constexpr auto MaxWithIndex = with_index<ops::argmax>;
constexpr auto MinWithIndex = with_index<ops::argmin>;

void MaxWithIndexGrad(Call& call, const Tensor& x, const Tensor&, const Tensor& index,
                      const Tensor& dout, const phi::Scalar& dim, bool, Tensor* dx) {
  const int axis = normalize_axis(dim.to<int64_t>(), x.dims().size());
  ops::min_max_with_index_grad(call, with_reduced_axes(view(index), x, {axis}),
                               with_reduced_axes(view(dout), x, {axis}), axis, call.allocate(dx));
}
constexpr auto MinWithIndexGrad = MaxWithIndexGrad;

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(max, Max, kFloats, kIndices) {}
NVGPU_VIEW_KERNEL(min, Min, kFloats, kIndices) {}
NVGPU_VIEW_KERNEL(amax, AMax, kFloats, kIndices) {}
NVGPU_VIEW_KERNEL(amin, AMin, kFloats, kIndices) {}
NVGPU_VIEW_KERNEL(max_grad, ReduceMaxGrad, kFloats, kIndices) {}
NVGPU_VIEW_KERNEL(min_grad, ReduceMinGrad, kFloats, kIndices) {}
NVGPU_VIEW_KERNEL(amax_grad, ReduceAMaxGrad, kFloats, kIndices) {}
NVGPU_VIEW_KERNEL(amin_grad, ReduceAMinGrad, kFloats, kIndices) {}
NVGPU_VIEW_KERNEL(argmax, ArgMax, kReals) { nvgpu::output_dtype_varies(kernel); }
NVGPU_VIEW_KERNEL(argmin, ArgMin, kReals) { nvgpu::output_dtype_varies(kernel); }
NVGPU_VIEW_KERNEL(max_with_index, MaxWithIndex, kFloats, kIndices) {
  nvgpu::output_dtype_varies(kernel, 1);
}
NVGPU_VIEW_KERNEL(min_with_index, MinWithIndex, kFloats, kIndices) {
  nvgpu::output_dtype_varies(kernel, 1);
}
NVGPU_VIEW_KERNEL(max_with_index_grad, MaxWithIndexGrad, kFloats, kIndices) {}
NVGPU_VIEW_KERNEL(min_with_index_grad, MinWithIndexGrad, kFloats, kIndices) {}
