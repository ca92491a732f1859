#include "backends/gpu/register/reduction.h"
#include "headers/math/order_statistics_kernel.h"
#include "headers/tensor/sort_kernel.h"
#include "paddle/phi/kernels/kthvalue_grad_kernel.h"
#include "paddle/phi/kernels/kthvalue_kernel.h"
#include "paddle/phi/kernels/median_grad_kernel.h"
#include "paddle/phi/kernels/median_kernel.h"
#include "paddle/phi/kernels/mode_grad_kernel.h"
#include "paddle/phi/kernels/mode_kernel.h"
#include "paddle/phi/kernels/nanmedian_grad_kernel.h"
#include "paddle/phi/kernels/nanmedian_kernel.h"

namespace nvgpu {
namespace {

void Kthvalue(Call& call, const Tensor& x, int64_t k, int axis, bool keep_dim, Tensor* out,
              Tensor* indices) {
  ops::kthvalue(call, view(x), k, axis, allocate_reduced(call, out, x, {axis}, keep_dim),
                allocate_reduced(call, indices, x, {axis}, keep_dim, DType::kInt64));
}

void Mode(Call& call, const Tensor& x, int axis, bool keep_dim, Tensor* out, Tensor* indices) {
  ops::mode(call, view(x), axis, allocate_reduced(call, out, x, {axis}, keep_dim),
            allocate_reduced(call, indices, x, {axis}, keep_dim, DType::kInt64));
}

void ModeGrad(Call& call, const Tensor& x, const Tensor& indices, const Tensor& dout, int axis,
              bool /*keep_dim*/, Tensor* dx) {
  const View incoming = with_reduced_axes(view(dout), x, {axis});
  ops::argsort_grad(call, with_reduced_axes(view(indices), x, {axis}), incoming, axis,
                    call.allocate(dx, shape_of(x)));
}

void KthvalueGrad(Call& call, const Tensor& x, const Tensor& indices, const Tensor& dout,
                  int64_t /*k*/, int axis, bool keep_dim, Tensor* dx) {
  ModeGrad(call, x, indices, dout, axis, keep_dim, dx);
}

template <bool kSkipsNan>
void median(Call& call, const Tensor& x, const phi::IntArray& axes, bool keep_dim,
            const std::string& mode, Tensor* out, Tensor* indices) {
  require(mode == "avg" || mode == "min", "mode must be avg or min, but is ", mode);
  const ops::MedianForm form{mode == "avg", kSkipsNan};
  const View result = allocate_reduced(call, out, x, dims(axes), keep_dim);
  const Dims index_shape = form.averages ? join(shape_of(*out), {2}) : shape_of(*out);
  ops::median(call, view(x), form, result, call.allocate(indices, index_shape, DType::kInt64));
}

constexpr auto Median = median<false>;
constexpr auto Nanmedian = median<true>;

void MedianGrad(Call& call, const Tensor& x, const Tensor& /*out*/, const Tensor& indices,
                const Tensor& dout, const phi::IntArray& axes, bool /*keep_dim*/,
                const std::string& mode, Tensor* dx) {
  // Where the caller is given an index, that element alone gets the gradient.
  const bool shares = mode == "avg" || axes.size() == 0;
  const View incoming = with_reduced_axes(view(dout), x, dims(axes));
  ops::median_grad(call, view(x), view(indices), incoming, shares, call.allocate(dx, shape_of(x)));
}

constexpr auto NanmedianGrad = MedianGrad;

void gives_indices(phi::Kernel* kernel) { kernel->OutputAt(1).SetDataType(phi::DataType::INT64); }

constexpr DTypeSet kOrdered{kFloats, kIndices};

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(kthvalue, Kthvalue, kOrdered) { nvgpu::gives_indices(kernel); }
NVGPU_VIEW_KERNEL(kthvalue_grad, KthvalueGrad, kOrdered) {}
NVGPU_VIEW_KERNEL(mode, Mode, kOrdered) { nvgpu::gives_indices(kernel); }
NVGPU_VIEW_KERNEL(mode_grad, ModeGrad, kOrdered) {}
NVGPU_VIEW_KERNEL(median, Median, kOrdered) { nvgpu::gives_indices(kernel); }
NVGPU_KERNEL(median_grad, MedianGrad, kOrdered) {}
NVGPU_VIEW_KERNEL(nanmedian, Nanmedian, kOrdered) { nvgpu::gives_indices(kernel); }
NVGPU_KERNEL(nanmedian_grad, NanmedianGrad, kOrdered) {}
