#include "backends/gpu/register/math/reduced_axes.h"
#include "headers/math/sum_kernel.h"
#include "paddle/phi/kernels/mean_all_grad_kernel.h"
#include "paddle/phi/kernels/mean_all_kernel.h"
#include "paddle/phi/kernels/reduce_all_kernel.h"
#include "paddle/phi/kernels/reduce_any_kernel.h"
#include "paddle/phi/kernels/reduce_as_grad_kernel.h"
#include "paddle/phi/kernels/reduce_as_kernel.h"
#include "paddle/phi/kernels/reduce_mean_grad_kernel.h"
#include "paddle/phi/kernels/reduce_mean_kernel.h"
#include "paddle/phi/kernels/reduce_nansum_grad_kernel.h"
#include "paddle/phi/kernels/reduce_nansum_kernel.h"
#include "paddle/phi/kernels/reduce_sum_grad_kernel.h"
#include "paddle/phi/kernels/reduce_sum_kernel.h"

namespace nvgpu {
namespace {

void Sum(Call& call, const Tensor& x, const phi::IntArray& axes, phi::DataType, bool keep_dim,
         Tensor* out) {
  reduction<ops::sum>(call, x, axes, keep_dim, out);
}
constexpr auto Mean = reduction<ops::mean>;

template <auto op>
void truth(Call& call, const Tensor& x, const AxisList& axes, bool keep_dim, Tensor* out) {
  // Paddle infers the input's dtype for these two, and leaves it to the kernel to correct that.
  op(call, view(x), allocate_reduced(call, out, x, dims(axes), keep_dim, DType::kBool));
}
constexpr auto All = truth<ops::all>;
constexpr auto Any = truth<ops::any>;

// Paddle keeps no memory for `x` here, and so not its order. A half-precision image that was pooled
// to one value a channel has nearly always come from a convolution.
bool is_pooled_image(const View& reduced) {
  return is_half(reduced.dtype) && reduced.rank() >= 4 && reduced.shape[1] > 1 &&
         reduced.shape.range(2, reduced.rank()).product() == 1;
}

template <auto op>
void broadcast_back(Call& call, const Tensor& x, const Tensor& dout, const phi::IntArray& axes,
                    bool, bool reduce_all, Tensor* dx) {
  const View incoming = with_reduced_axes(view(dout), x, reduced_axes(axes, reduce_all));
  op(call, incoming, call.allocate_moving(dx, is_pooled_image(incoming) ? 1 : -1));
}
constexpr auto ReduceSumGrad = broadcast_back<ops::sum_grad>;
constexpr auto ReduceMeanGrad = broadcast_back<ops::mean_grad>;

void MeanAll(Call& call, const Tensor& x, Tensor* out) { Mean(call, x, {}, false, out); }

void MeanAllGrad(Call& call, const Tensor& x, const Tensor& dout, Tensor* dx) {
  ReduceMeanGrad(call, x, dout, {}, false, true, dx);
}

void Nansum(Call& call, const Tensor& x, const phi::IntArray& axes, phi::DataType, bool keep_dim,
            Tensor* out) {
  reduction<ops::nansum>(call, x, axes, keep_dim, out);
}

void NansumGrad(Call& call, const Tensor& x, const Tensor& dout, const phi::IntArray& axes, bool,
                bool reduce_all, Tensor* dx) {
  ops::nansum_grad(call, view(x), with_reduced_axes(view(dout), x, reduced_axes(axes, reduce_all)),
                   call.allocate_like(dx, x));
}

void ReduceAs(Call& call, const Tensor& x, const Tensor& target, Tensor* out) {
  const Dims shape = shape_of(target);
  require(broadcast_shapes(shape_of(x), shape) == shape_of(x), "shape ", shape_of(x),
          " cannot be summed to ", shape);
  ops::sum(call, view(x), call.allocate(out, shape));
}

void ReduceAsGrad(Call& call, const Tensor& x, const Tensor&, const Tensor& dout, Tensor* dx) {
  ops::sum_grad(call, view(dout), call.allocate_like(dx, x));
}

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(sum, Sum, kAllTypes) { nvgpu::output_dtype_varies(kernel); }
NVGPU_VIEW_KERNEL(sum_grad, ReduceSumGrad, kAllTypes) { nvgpu::output_dtype_varies(kernel); }
NVGPU_VIEW_KERNEL(nansum, Nansum, kAllTypes) { nvgpu::output_dtype_varies(kernel); }
NVGPU_VIEW_KERNEL(nansum_grad, NansumGrad, kAllTypes) { nvgpu::output_dtype_varies(kernel); }
NVGPU_VIEW_KERNEL(reduce_as, ReduceAs, kAllTypes) { nvgpu::output_dtype_varies(kernel); }
NVGPU_VIEW_KERNEL(reduce_as_grad, ReduceAsGrad, kAllTypes) { nvgpu::output_dtype_varies(kernel); }
NVGPU_VIEW_KERNEL(mean, Mean, kAllTypes) {}
NVGPU_VIEW_KERNEL(mean_grad, ReduceMeanGrad, kAllTypes) {}
NVGPU_VIEW_KERNEL(mean_all, MeanAll, kInexact) {}
NVGPU_VIEW_KERNEL(mean_all_grad, MeanAllGrad, kInexact) {}
NVGPU_VIEW_KERNEL(all, All, kAllTypes) { nvgpu::output_dtype_varies(kernel); }
NVGPU_VIEW_KERNEL(any, Any, kAllTypes) { nvgpu::output_dtype_varies(kernel); }
