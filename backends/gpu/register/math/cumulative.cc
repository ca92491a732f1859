#include "backends/gpu/register/kernel.h"
#include "headers/math/cumulative_kernel.h"
#include "paddle/phi/kernels/cum_grad_kernel.h"
#include "paddle/phi/kernels/cum_kernel.h"
#include "paddle/phi/kernels/cum_maxmin_grad_kernel.h"
#include "paddle/phi/kernels/cum_maxmin_kernel.h"
#include "paddle/phi/kernels/cumprod_grad_kernel.h"
#include "paddle/phi/kernels/cumprod_kernel.h"
#include "paddle/phi/kernels/logcumsumexp_grad_kernel.h"

namespace nvgpu {
namespace {

View flat_if(bool flatten, const View& dense) { return flatten ? dense.flatten() : dense; }

template <auto op>
void running(Call& call, const Tensor& x, int axis, bool flatten, bool exclusive, bool reverse,
             Tensor* out) {
  const View input = flat_if(flatten, view(x));
  op(call, input, flatten ? 0 : axis, exclusive, reverse, call.allocate(out, input.shape));
}

template <auto op>
void running_grad(Call& call, const Tensor& x, const Tensor& /*out*/, const Tensor& dout, int axis,
                  bool flatten, bool exclusive, bool reverse, Tensor* dx) {
  const View incoming = flat_if(flatten, view(dout));
  op(call, flat_if(flatten, view(x)), incoming, flatten ? 0 : axis, exclusive, reverse,
     flat_if(flatten, call.allocate(dx, shape_of(x))));
}

void Cumsum(Call& call, const Tensor& x, const phi::Scalar& axis, bool flatten, bool exclusive,
            bool reverse, Tensor* out) {
  running<ops::cumsum>(call, x, axis.to<int>(), flatten, exclusive, reverse, out);
}

void CumsumGrad(Call& call, const Tensor& x, const Tensor& dout, const phi::Scalar& axis,
                bool flatten, bool exclusive, bool reverse, Tensor* dx) {
  const View incoming = flat_if(flatten, view(dout));
  ops::cumsum_grad(call, incoming, flatten ? 0 : axis.to<int>(), exclusive, reverse,
                   flat_if(flatten, call.allocate(dx, shape_of(x))));
}

void Cumprod(Call& call, const Tensor& x, int axis, bool exclusive, bool reverse, Tensor* out) {
  running<ops::cumprod>(call, x, axis, false, exclusive, reverse, out);
}

void CumprodGrad(Call& call, const Tensor& x, const Tensor& out, const Tensor& dout, int axis,
                 bool exclusive, bool reverse, Tensor* dx) {
  running_grad<ops::cumprod_grad>(call, x, out, dout, axis, false, exclusive, reverse, dx);
}

constexpr auto Logcumsumexp = running<ops::logcumsumexp>;
constexpr auto LogcumsumexpGrad = running_grad<ops::logcumsumexp_grad>;

template <auto op>
void running_extreme(Call& call, const Tensor& x, int axis, phi::DataType index_type, Tensor* out,
                     Tensor* indices) {
  const View input = view(x);
  op(call, input, axis, call.allocate(out, input.shape),
     call.allocate(indices, input.shape, dtype_of(index_type)));
}

constexpr auto Cummax = running_extreme<ops::cummax>;
constexpr auto Cummin = running_extreme<ops::cummin>;

void CummaxGrad(Call& call, const Tensor& x, const Tensor& indices, const Tensor& dout, int axis,
                phi::DataType /*index_type*/, Tensor* dx) {
  const View incoming = view(dout);
  ops::cummax_grad(call, view(indices), incoming, axis, call.allocate(dx, shape_of(x)));
}

constexpr auto CumminGrad = CummaxGrad;

}  // namespace
}  // namespace nvgpu

NVGPU_KERNEL(cumsum, Cumsum, kNumbers) {}
NVGPU_KERNEL(cumsum_grad, CumsumGrad, kNumbers) {}
NVGPU_KERNEL(cumprod, Cumprod, kInexact, kIndices) {}
NVGPU_KERNEL(cumprod_grad, CumprodGrad, kInexact, kIndices) {}
NVGPU_KERNEL(logcumsumexp, Logcumsumexp, kFloats) {}
NVGPU_KERNEL(logcumsumexp_grad, LogcumsumexpGrad, kFloats) {}
NVGPU_VIEW_KERNEL(cummax, Cummax, kFloats, kIndices) { nvgpu::output_dtype_varies(kernel, 1); }
NVGPU_VIEW_KERNEL(cummin, Cummin, kFloats, kIndices) { nvgpu::output_dtype_varies(kernel, 1); }
NVGPU_VIEW_KERNEL(cummax_grad, CummaxGrad, kFloats, kIndices) {}
NVGPU_VIEW_KERNEL(cummin_grad, CumminGrad, kFloats, kIndices) {}
