#include "backends/gpu/register/elementwise.h"
#include "backends/gpu/register/random_stream.h"
#include "headers/nn/softmax_kernel.h"
#include "headers/tensor/choice_kernel.h"
#include "paddle/phi/kernels/class_center_sample_kernel.h"
#include "paddle/phi/kernels/gumbel_softmax_grad_kernel.h"
#include "paddle/phi/kernels/gumbel_softmax_kernel.h"
#include "paddle/phi/kernels/multinomial_kernel.h"
#include "paddle/phi/kernels/randperm_kernel.h"

namespace nvgpu {
namespace {

void Randperm(Call& call, int count, phi::DataType dtype, Tensor* out) {
  ops::randperm(call, next_random_stream(call), call.allocate(out, {count}, dtype_of(dtype)));
}

void Multinomial(Call& call, const Tensor& x, const phi::Scalar& count, bool replacement,
                 Tensor* out) {
  const View weights = view(x);
  require(weights.rank() > 0, "a 0-d tensor is no distribution");
  const Dims shape = weights.shape.with(weights.rank() - 1, count.to<int64_t>());
  ops::multinomial(call, next_random_stream(call), weights, replacement,
                   call.allocate(out, shape, DType::kInt64));
}

void GumbelSoftmax(Call& call, const Tensor& x, float temperature, bool hard, int axis,
                   Tensor* out) {
  const View input = view(x);
  ops::gumbel_softmax(call, next_random_stream(call), input.at_least_1d(), temperature, hard,
                      normalize_axis(axis, input.rank()), call.allocate(out).at_least_1d());
}

// Paddle passes neither the temperature nor `hard`. The fix to F.gumbel_softmax makes up for both.
constexpr auto GumbelSoftmaxGrad = binary<ops::softmax_grad, int>;

void ClassCenterSample(Call& call, const Tensor& labels, int classes, int count, int /*ring*/,
                       int /*rank*/, int ranks, bool fix_seed, int seed, Tensor* remapped,
                       Tensor* sampled) {
  if (ranks > 1) {
    fail(ErrorKind::kUnsupported, "the classes cannot be spread over ", ranks, " GPUs");
  }
  require(count > 0 && count <= classes, "cannot sample ", count, " of ", classes, " classes");
  ops::class_center_sample(call, random_stream(call, fix_seed ? seed : 0), view(labels), classes,
                           count, call.allocate(remapped, shape_of(labels)),
                           call.allocate_later(sampled));
}

}  // namespace
}  // namespace nvgpu

NVGPU_KERNEL(randperm, Randperm, kFloats, kIndices) {}
NVGPU_VIEW_KERNEL(multinomial, Multinomial, kFloats) {
  kernel->OutputAt(0).SetDataType(phi::DataType::INT64);
}
NVGPU_VIEW_KERNEL(gumbel_softmax, GumbelSoftmax, kFloats) {}
NVGPU_KERNEL(gumbel_softmax_grad, GumbelSoftmaxGrad, kFloats) {}
NVGPU_KERNEL(class_center_sample, ClassCenterSample, kIndices) {}
