#include "backends/gpu/register/kernel.h"
#include "headers/loss/cross_entropy_kernel.h"
#include "paddle/phi/kernels/cross_entropy_grad_kernel.h"
#include "paddle/phi/kernels/cross_entropy_kernel.h"

namespace nvgpu {
namespace {

void CrossEntropyWithSoftmax(Call& call, const Tensor& logits, const Tensor& label, bool soft_label,
                             bool use_softmax, bool /*numeric_stable_mode*/, int ignore_index,
                             int axis, Tensor* softmax, Tensor* loss) {
  const View x = view(logits);
  const Dims rows = x.shape.with(normalize_axis(axis, x.rank()), 1);
  // Paddle infers a float32 loss for bfloat16 logits.
  const DType loss_dtype = x.dtype == DType::kBFloat16 ? DType::kFloat32 : x.dtype;
  ops::cross_entropy_with_softmax(
      call, x, view(label), {soft_label, use_softmax, ignore_index, axis},
      call.allocate(softmax, x.shape, x.dtype), call.allocate(loss, rows, loss_dtype));
}

void CrossEntropyWithSoftmaxGrad(Call& call, const Tensor& label, const Tensor& softmax,
                                 const Tensor& dloss, bool soft_label, bool use_softmax,
                                 bool /*numeric_stable_mode*/, int ignore_index, int axis,
                                 Tensor* dlogits) {
  const View p = view(softmax);
  ops::cross_entropy_with_softmax_grad(call, view(label), p, view(dloss),
                                       {soft_label, use_softmax, ignore_index, axis},
                                       call.allocate(dlogits, p.shape, p.dtype));
}

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(cross_entropy_with_softmax, CrossEntropyWithSoftmax, kFloats) {
  nvgpu::output_dtype_varies(kernel, 1);
}
NVGPU_VIEW_KERNEL(cross_entropy_with_softmax_grad, CrossEntropyWithSoftmaxGrad, kFloats) {
  nvgpu::output_dtype_varies(kernel);
}
