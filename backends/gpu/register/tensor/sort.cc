#include "backends/gpu/register/kernel.h"
#include "headers/tensor/sort_kernel.h"
#include "paddle/phi/kernels/argsort_grad_kernel.h"
#include "paddle/phi/kernels/argsort_kernel.h"
#include "paddle/phi/kernels/top_k_grad_kernel.h"
#include "paddle/phi/kernels/top_k_kernel.h"

namespace phi {
template <class T, class Context>
void TopkV1Kernel(const Context&, const DenseTensor& x, const Scalar& k, DenseTensor* out,
                  DenseTensor* indices);
}

namespace nvgpu {
namespace {

void Argsort(Call& call, const Tensor& x, int axis, bool descending, bool /*stable*/, Tensor* out,
             Tensor* indices) {
  const View input = view(x);
  ops::argsort(call, input, axis, descending, call.allocate(out, input.shape),
               call.allocate(indices, input.shape, DType::kInt64));
}

void ArgsortGrad(Call& call, const Tensor& indices, const Tensor& x, const Tensor& dout, int axis,
                 bool /*descending*/, bool /*stable*/, Tensor* dx) {
  const View incoming = view(dout);
  ops::argsort_grad(call, view(indices), incoming, axis, call.allocate(dx, shape_of(x)));
}

void Topk(Call& call, const Tensor& x, const phi::Scalar& count, int axis, bool largest,
          bool /*sorted*/, Tensor* out, Tensor* indices) {
  const View input = view(x);
  const int64_t k = count.to<int64_t>();
  axis = normalize_axis(axis, input.rank());
  const int64_t length = input.at_least_1d().shape[axis];
  require(k >= 0 && k <= length, "k is ", k, ", but axis ", axis, " has ", length, " elements");
  const Dims shape = input.rank() == 0 ? input.shape : input.shape.with(axis, k);
  ops::argsort(call, input, axis, largest, call.allocate(out, shape, input.dtype),
               call.allocate(indices, shape, DType::kInt64));
}

void TopkGrad(Call& call, const Tensor& x, const Tensor& indices, const Tensor& dout,
              const phi::Scalar& /*k*/, int axis, bool largest, bool /*sorted*/, Tensor* dx) {
  ArgsortGrad(call, indices, x, dout, axis, largest, true, dx);
}

void second_output_is_int64(phi::Kernel* kernel) {
  kernel->OutputAt(1).SetDataType(phi::DataType::INT64);
}

// The form in programs from before Paddle 2.
void TopkV1(Call& call, const Tensor& x, const phi::Scalar& count, Tensor* out, Tensor* indices) {
  Topk(call, x, count, -1, true, true, out, indices);
}

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(argsort, Argsort, kReals) { nvgpu::second_output_is_int64(kernel); }
NVGPU_VIEW_KERNEL(argsort_grad, ArgsortGrad, kReals) {}
NVGPU_VIEW_KERNEL(topk, Topk, kReals) { nvgpu::second_output_is_int64(kernel); }
NVGPU_VIEW_KERNEL(topk_grad, TopkGrad, kReals) {}
NVGPU_KERNEL(topk_v1, TopkV1, kReals) { nvgpu::second_output_is_int64(kernel); }
