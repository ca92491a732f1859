#include "backends/gpu/register/kernel.h"
#include "backends/gpu/register/random_stream.h"
#include "headers/flags.h"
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

Attention checked(const Tensor& query, const Tensor& key, const Tensor& value,
                  const OptionalTensor& mask, bool causal) {
  Attention problem;
  const View &q = problem.q = view(query), &k = problem.k = view(key), &v = problem.v = view(value);
  require(q.dtype == k.dtype && k.dtype == v.dtype, "q, k and v must have one dtype, and have ",
          q.dtype, ", ", k.dtype, " and ", v.dtype);
  require(q.rank() == 4 && k.rank() == 4 && v.rank() == 4 && q.shape[0] == k.shape[0] &&
              q.shape[3] == k.shape[3] && k.shape.range(0, 3) == v.shape.range(0, 3),
          "q, k and v must be [batch, length, heads, width] and fit each other, and are ", q.shape,
          ", ", k.shape, " and ", v.shape);
  require(q.shape[2] == 0 || (k.shape[2] > 0 && q.shape[2] % k.shape[2] == 0), "the ", q.shape[2],
          " query heads cannot be shared out among ", k.shape[2], " key heads");
  if (mask) problem.mask = view(*mask).broadcast_to(problem.scores_shape());
  problem.causal = causal;
  problem.deterministic = environment_flag("FLAGS_cudnn_deterministic", false);
  return problem;
}

RandomStream stream_of(Call& call, const OptionalTensor& fixed, const std::string& generator) {
  if (fixed) {
    require(fixed->dtype() == phi::DataType::INT64 && fixed->numel() == 2 &&
                fixed->meta().is_contiguous(),
            "fixed_seed_offset must be two adjacent int64 values");
    const auto* const pair = static_cast<const uint64_t*>(fixed->data());
    const bool on_host = fixed->place().GetType() == phi::AllocationType::CPU;
    return on_host ? RandomStream{pair[0], pair[1]} : RandomStream{0, 0, pair};
  }
  if (generator.empty()) return next_random_stream(call);
  return next_random_stream(call, *phi::GetRandomSeedGenerator(generator));
}

void FlashAttn(Call& call, const Tensor& q, const Tensor& k, const Tensor& v,
               const OptionalTensor& fixed_seed_offset, const OptionalTensor& mask, float dropout,
               bool causal, bool return_softmax, bool is_test, const std::string& generator,
               Tensor* out, Tensor* softmax, Tensor* stats, Tensor* seed) {
  if (return_softmax) {
    fail(ErrorKind::kUnsupported, "return_softmax needs sdpa_kernel(SDPBackend.MATH)");
  }
  require(dropout >= 0 && dropout <= 1, "dropout must lie in [0, 1], and is ", double{dropout});
  Attention problem = checked(q, k, v, mask, causal);
  problem.dropout = is_test ? 0 : dropout;
  // The gradient is not told of is_test, so an empty seed tells it that nothing was dropped.
  problem.dropout_seed = call.allocate(seed, {problem.dropout > 0 ? 2 : 0}, DType::kInt64);
  if (problem.dropout > 0) {
    ops::draw_dropout_seed(call, stream_of(call, fixed_seed_offset, generator),
                           *problem.dropout_seed);
  }
  if (softmax) call.allocate(softmax, {0}, problem.q.dtype);
  call.allocate(stats, {0}, DType::kFloat32);  // for the dtype, which Paddle infers wrongly
  ops::attention(call, problem, call.allocate(out, problem.q.shape.with(3, problem.v.shape[3])),
                 call.allocate_later(stats));
}

void FlashAttnGrad(Call& call, const Tensor& q, const Tensor& k, const Tensor& v, const Tensor& out,
                   const Tensor& stats, const Tensor& seed, const OptionalTensor& mask,
                   const Tensor& dout, float dropout, bool causal, Tensor* dq, Tensor* dk,
                   Tensor* dv) {
  Attention problem = checked(q, k, v, mask, causal);
  problem.dropout_seed = view(seed);
  problem.dropout = problem.dropout_seed->empty() ? 0 : dropout;
  const auto gradient = [&](Tensor* wanted, const View& input) {
    return wanted ? call.allocate(wanted, input.shape) : call.scratch(input.dtype, input.shape);
  };
  ops::attention_grad(call, problem, view(out), view(stats), view(dout),
                      {gradient(dq, problem.q), gradient(dk, problem.k), gradient(dv, problem.v)});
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
