#include "backends/gpu/register/kernel.h"
#include "backends/gpu/register/nn/attention/calls.h"
#include "headers/nn/attention_kernel.h"
#include "headers/nn/softmax_kernel.h"
#include "paddle/phi/kernels/flash_attn_grad_kernel.h"
#include "paddle/phi/kernels/flash_attn_kernel.h"
#include "paddle/phi/kernels/fused_softmax_mask_grad_kernel.h"
#include "paddle/phi/kernels/fused_softmax_mask_kernel.h"
#include "paddle/phi/kernels/fused_softmax_mask_upper_triangle_kernel.h"

namespace phi {
using fusion::FusedSoftmaxMaskGradKernel;
using fusion::FusedSoftmaxMaskKernel;
}  // namespace phi

namespace nvgpu {
namespace {

using namespace attention_calls;

void FlashAttn(Call& call, const Tensor& q, const Tensor& k, const Tensor& v,
               const OptionalTensor& fixed_seed_offset, const OptionalTensor& mask, float dropout,
               bool causal, bool return_softmax, bool is_test, const std::string& generator,
               Tensor* out, Tensor* softmax, Tensor* stats, Tensor* seed) {
  Attention problem = problem_of(view(q), view(k), view(v), view(mask));
  problem.causal = causal;
  refuse_softmax(call, return_softmax, softmax, problem.q.dtype);
  draw_dropout(call, problem, dropout, is_test, {fixed_seed_offset, generator}, seed);
  run(call, problem, problem.q.shape.with(3, problem.v.shape[3]), out, stats);
}

void FlashAttnGrad(Call& call, const Tensor& q, const Tensor& k, const Tensor& v, const Tensor& out,
                   const Tensor& stats, const Tensor& seed, const OptionalTensor& mask,
                   const Tensor& dout, float dropout, bool causal, Tensor* dq, Tensor* dk,
                   Tensor* dv) {
  Attention problem = problem_of(view(q), view(k), view(v), view(mask));
  problem.causal = causal;
  repeat_dropout(problem, dropout, seed);
  run_grad(call, problem, out, view(stats), dout, {q, dq}, {k, dk}, {v, dv});
}

void FusedSoftmaxMask(Call& call, const Tensor& x, const Tensor& mask, Tensor* out) {
  ops::masked_softmax(call, view(x), view(mask), call.allocate(out));
}

void FusedSoftmaxMaskFuseUpperTriangle(Call& call, const Tensor& x, Tensor* out) {
  require(x.dims().size() >= 2, "the input must hold matrices, and has shape ", shape_of(x));
  ops::causal_softmax(call, view(x), call.allocate(out));
}

void FusedSoftmaxMaskGrad(Call& call, const Tensor& out, const Tensor& dout, Tensor* dx) {
  const View gradient = view(dout);
  ops::softmax_grad(call, view(out), gradient, -1, call.allocate(dx));
}
constexpr auto FusedSoftmaxMaskFuseUpperTriangleGrad = FusedSoftmaxMaskGrad;

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(flash_attn, FlashAttn, kFloats) {
  nvgpu::input_stays_put(kernel, 3);
  kernel->OutputAt(2).SetDataType(phi::DataType::FLOAT32);
  kernel->OutputAt(3).SetDataType(phi::DataType::INT64);
}
NVGPU_VIEW_KERNEL(flash_attn_grad, FlashAttnGrad, kFloats) {}
NVGPU_VIEW_KERNEL(fused_softmax_mask, FusedSoftmaxMask, kFloats) {}
NVGPU_VIEW_KERNEL(fused_softmax_mask_grad, FusedSoftmaxMaskGrad, kFloats) {}
NVGPU_VIEW_KERNEL(fused_softmax_mask_upper_triangle, FusedSoftmaxMaskFuseUpperTriangle, kFloats) {}
NVGPU_VIEW_KERNEL(fused_softmax_mask_upper_triangle_grad, FusedSoftmaxMaskFuseUpperTriangleGrad,
                  kFloats) {}
