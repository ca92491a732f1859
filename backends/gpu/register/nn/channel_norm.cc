#include <cstdlib>

#include "backends/gpu/register/elementwise.h"
#include "backends/gpu/register/nn/batch_norm.h"
#include "backends/gpu/register/nn/channels.h"
#include "backends/gpu/register/nn/normalization.h"
#include "backends/gpu/register/places/moving.h"
#include "headers/nn/channel_norm_kernel.h"
#include "headers/tensor/copy_kernel.h"
#include "paddle/phi/kernels/batch_norm_grad_kernel.h"
#include "paddle/phi/kernels/batch_norm_kernel.h"
#include "paddle/phi/kernels/group_norm_grad_kernel.h"
#include "paddle/phi/kernels/group_norm_kernel.h"
#include "paddle/phi/kernels/instance_norm_grad_kernel.h"
#include "paddle/phi/kernels/instance_norm_kernel.h"
#include "paddle/phi/kernels/sync_batch_norm_grad_kernel.h"
#include "paddle/phi/kernels/sync_batch_norm_kernel.h"

// Paddle's header gives this kernel a `fuse_with_relu` that its callers do not pass.
namespace phi {
template <class T, class Context>
void BatchNormGradGradKernel(const Context&, const DenseTensor& x,
                             const nvgpu::OptionalTensor& scale, const nvgpu::OptionalTensor& mean,
                             const nvgpu::OptionalTensor& variance, const DenseTensor& saved_mean,
                             const DenseTensor& saved_variance, const DenseTensor& dout,
                             const nvgpu::OptionalTensor& ddx, const nvgpu::OptionalTensor& ddscale,
                             const nvgpu::OptionalTensor& ddbias, float momentum, float epsilon,
                             const std::string& data_layout, bool is_test, bool use_global_stats,
                             bool trainable_statistics, DenseTensor* dx, DenseTensor* dscale,
                             DenseTensor* ddout);
}  // namespace phi

namespace nvgpu {
namespace {

View activation(const Tensor& x, const DataFormat& format) {
  require(x.dims().size() >= 2, "shape ", shape_of(x), " has no channel axis");
  return format(view(x));
}

// The tensor to update in place. It is `current` itself unless Paddle gave `next` other memory.
View running_statistic(Call& call, const Tensor& current, Tensor* next) {
  const View old = view(current);
  if (!next || next == &current) return old;
  const View target = call.allocate(next, old.shape, old.dtype);
  if (target.data == old.data) return old;
  ops::assign(call, old, target);
  return target;
}

// A statistic that lies on the host is updated there, if `next` shares its memory.
void hand_back(const Tensor& updated, const Tensor& current, Tensor* next) {
  if (!next) return;
  const Tensor before = current;
  const bool is_in_place = next->IsSharedWith(current);
  next->ShareDataWith(updated);
  if (is_in_place) places::put_back(next, before);
}

bool uses_running_statistics(bool is_test, bool use_global_stats, bool trainable_statistics) {
  return use_global_stats || (is_test && !trainable_statistics);
}

// Paddle passes a batch with one value per channel through unchanged, and learns nothing from it.
bool is_too_small_to_normalize(const View& x, bool frozen) {
  return !frozen && x.numel() == x.shape[1];
}

void zero(Call& call, const OptionalView& output) {
  if (output) ops::full(call, 0, *output);
}

void backward(Call& call, const Tensor& x, const OptionalTensor& scale, const OptionalTensor& bias,
              const Tensor& dout, const DataFormat& format, const ChannelNorm& norm,
              const SavedStatistics& saved, bool frozen, Tensor* dx, Tensor* dscale,
              Tensor* dbias) {
  const View dy = format(view(dout));  // first, since `dx` may be `dout` itself
  ops::channel_norm_grad(
      call, format(view(x)), dy, norm, saved, frozen,
      format(call.allocate_like_if_wanted(dx, dx ? layout_model(x, dout, dx) : x)),
      allocate_gradient(call, dscale, scale.get_ptr()),
      allocate_gradient(call, dbias, bias.get_ptr()));
}

}  // namespace

void BatchNorm(Call& call, const Tensor& x, const Tensor& mean, const Tensor& variance,
               const OptionalTensor& scale, const OptionalTensor& bias, bool is_test,
               float momentum, float epsilon, const std::string& data_layout, bool use_global_stats,
               bool trainable_statistics, Tensor* out, Tensor* mean_out, Tensor* variance_out,
               Tensor* saved_mean, Tensor* saved_variance, Tensor* reserve_space) {
  if (places::is_on_host(mean) || places::is_on_host(variance)) {
    const phi::Place& here = call.paddle().GetPlace();
    Tensor means = places::copied_to(here, mean), variances = places::copied_to(here, variance);
    BatchNorm(call, x, means, variances, scale, bias, is_test, momentum, epsilon, data_layout,
              use_global_stats, trainable_statistics, out, &means, &variances, saved_mean,
              saved_variance, reserve_space);
    return hand_back(means, mean, mean_out), hand_back(variances, variance, variance_out);
  }
  const DataFormat format(data_layout);
  const View input = activation(x, format);
  const int64_t channels = input.shape[1];
  const RunningStatistics running{
      running_statistic(call, mean, mean_out), running_statistic(call, variance, variance_out),
      momentum, uses_running_statistics(is_test, use_global_stats, trainable_statistics)};
  const SavedStatistics saved{allocate_statistic(call, saved_mean, input, {channels}),
                              allocate_statistic(call, saved_variance, input, {channels}),
                              Spread::kInverseDeviation};
  if (reserve_space) call.allocate(reserve_space, {0}, DType::kUInt8);
  const View result = format(call.allocate_like(out, x));
  if (is_too_small_to_normalize(input, running.frozen)) {
    zero(call, saved.mean), zero(call, saved.spread);
    return ops::assign(call, input, result);
  }
  ops::channel_norm(call, input, {channels, false, epsilon, view(scale), view(bias)}, running,
                    saved, result);
}

namespace {

void BatchNormInfer(Call& call, const Tensor& x, const Tensor& mean, const Tensor& variance,
                    const Tensor& scale, const Tensor& bias, float momentum, float epsilon,
                    const std::string& data_layout, Tensor* out, Tensor* mean_out,
                    Tensor* variance_out) {
  BatchNorm(call, x, mean, variance, scale, bias, true, momentum, epsilon, data_layout, false,
            false, out, mean_out, variance_out, nullptr, nullptr, nullptr);
}

}  // namespace

void BatchNormGrad(Call& call, const Tensor& x, const OptionalTensor& scale,
                   const OptionalTensor& bias, const OptionalTensor& /*mean*/,
                   const OptionalTensor& /*variance*/, const Tensor& saved_mean,
                   const Tensor& saved_variance, const OptionalTensor& /*reserve_space*/,
                   const Tensor& dout, float /*momentum*/, float epsilon,
                   const std::string& data_layout, bool is_test, bool use_global_stats,
                   bool trainable_statistics, Tensor* dx, Tensor* dscale, Tensor* dbias) {
  const DataFormat format(data_layout);
  const View input = activation(x, format);
  const bool frozen = uses_running_statistics(is_test, use_global_stats, trainable_statistics);
  if (is_too_small_to_normalize(input, frozen)) {
    const View dy = view(dout);
    zero(call, allocate_gradient(call, dscale, scale.get_ptr()));
    zero(call, allocate_gradient(call, dbias, bias.get_ptr()));
    if (dx) ops::assign(call, dy, call.allocate(dx));
    return;
  }
  backward(call, x, scale, bias, dout, format, {input.shape[1], false, epsilon, view(scale), {}},
           {view(saved_mean), view(saved_variance), Spread::kInverseDeviation}, frozen, dx, dscale,
           dbias);
}

namespace {

void BatchNormGradGrad(Call& call, const Tensor& x, const OptionalTensor& scale,
                       const OptionalTensor& /*mean*/, const OptionalTensor& /*variance*/,
                       const Tensor& saved_mean, const Tensor& saved_variance, const Tensor& dout,
                       const OptionalTensor& ddx, const OptionalTensor& ddscale,
                       const OptionalTensor& ddbias, float /*momentum*/, float epsilon,
                       const std::string& data_layout, bool is_test, bool use_global_stats,
                       bool trainable_statistics, Tensor* dx, Tensor* dscale, Tensor* ddout) {
  const DataFormat format(data_layout);
  const View input = activation(x, format), dy = format(view(dout));
  const bool frozen = uses_running_statistics(is_test, use_global_stats, trainable_statistics);
  if (is_too_small_to_normalize(input, frozen)) {
    zero(call, call.allocate_if_wanted(dx));
    zero(call, allocate_gradient(call, dscale, scale.get_ptr()));
    const OptionalView passed = call.allocate_if_wanted(ddout);
    return ddx && passed ? ops::assign(call, view(*ddx), *passed) : zero(call, passed);
  }
  ops::channel_norm_double_grad(
      call, input, dy, {input.shape[1], false, epsilon, view(scale), {}},
      {view(saved_mean), view(saved_variance), Spread::kInverseDeviation}, frozen,
      {format(view(ddx)), view(ddscale), view(ddbias)}, format(call.allocate_if_wanted(dx)),
      allocate_gradient(call, dscale, scale.get_ptr()), format(call.allocate_if_wanted(ddout)));
}

// Statistics of one rank alone would be wrong numbers with no sign of it. In eager mode,
// _compat/nn/sync_batch_norm.py shares them and does not come here.
void refuse_several_ranks() {
  const char* const ranks = std::getenv("PADDLE_TRAINERS_NUM");
  if (!ranks || std::atoi(ranks) <= 1) return;
  fail(ErrorKind::kUnsupported, "statistics cannot be shared among ", ranks,
       " ranks here; use nn.SyncBatchNorm in eager mode, or BatchNorm");
}

void SyncBatchNorm(Call& call, const Tensor& x, const Tensor& mean, const Tensor& variance,
                   const Tensor& scale, const Tensor& bias, bool is_test, float momentum,
                   float epsilon, const std::string& data_layout, bool use_global_stats,
                   bool trainable_statistics, Tensor* out, Tensor* mean_out, Tensor* variance_out,
                   Tensor* saved_mean, Tensor* saved_variance, Tensor* reserve_space) {
  if (!uses_running_statistics(is_test, use_global_stats, trainable_statistics)) {
    refuse_several_ranks();
  }
  BatchNorm(call, x, mean, variance, scale, bias, is_test, momentum, epsilon, data_layout,
            use_global_stats, trainable_statistics, out, mean_out, variance_out, saved_mean,
            saved_variance, reserve_space);
}

void SyncBatchNormGrad(Call& call, const Tensor& x, const Tensor& scale, const Tensor& bias,
                       const Tensor& saved_mean, const Tensor& saved_variance,
                       const OptionalTensor& reserve_space, const Tensor& dout, float momentum,
                       float epsilon, const std::string& data_layout, bool is_test,
                       bool use_global_stats, bool trainable_statistics, Tensor* dx, Tensor* dscale,
                       Tensor* dbias) {
  BatchNormGrad(call, x, scale, bias, {}, {}, saved_mean, saved_variance, reserve_space, dout,
                momentum, epsilon, data_layout, is_test, use_global_stats, trainable_statistics, dx,
                dscale, dbias);
}

void InstanceNorm(Call& call, const Tensor& x, const OptionalTensor& scale,
                  const OptionalTensor& bias, float epsilon, Tensor* out, Tensor* saved_mean,
                  Tensor* saved_variance) {
  const View input = activation(x, DataFormat("NCHW"));
  const Dims sets{input.shape[0] * input.shape[1]};
  const SavedStatistics saved{allocate_statistic(call, saved_mean, input, sets),
                              allocate_statistic(call, saved_variance, input, sets),
                              Spread::kInverseDeviation};
  ops::channel_norm(call, input, {input.shape[1], true, epsilon, view(scale), view(bias)}, {},
                    saved, call.allocate_like(out, x));
}

void InstanceNormGrad(Call& call, const Tensor& x, const OptionalTensor& scale,
                      const OptionalTensor& bias, const Tensor& saved_mean,
                      const Tensor& saved_variance, const Tensor& dout, float epsilon, Tensor* dx,
                      Tensor* dscale, Tensor* dbias) {
  backward(call, x, scale, bias, dout, DataFormat("NCHW"),
           {x.dims()[1], true, epsilon, view(scale), {}},
           {view(saved_mean), view(saved_variance), Spread::kInverseDeviation}, false, dx, dscale,
           dbias);
}

void InstanceNormDoubleGrad(Call& call, const Tensor& x, const OptionalTensor& scale,
                            const Tensor& saved_mean, const Tensor& saved_variance,
                            const Tensor& dout, const OptionalTensor& ddx,
                            const OptionalTensor& ddscale, const OptionalTensor& ddbias,
                            float epsilon, Tensor* dx, Tensor* dscale, Tensor* ddout) {
  const View input = view(x), dy = view(dout);
  ops::channel_norm_double_grad(
      call, input, dy, {input.shape[1], true, epsilon, view(scale), {}},
      {view(saved_mean), view(saved_variance), Spread::kInverseDeviation}, false,
      {view(ddx), view(ddscale), view(ddbias)}, call.allocate_if_wanted(dx),
      allocate_gradient(call, dscale, scale.get_ptr()), call.allocate_if_wanted(ddout));
}

void GroupNorm(Call& call, const Tensor& x, const OptionalTensor& scale, const OptionalTensor& bias,
               double epsilon, int groups, const std::string& data_layout, Tensor* out,
               Tensor* mean, Tensor* variance) {
  const DataFormat format(data_layout);
  const View input = activation(x, format);
  const Dims sets{input.shape[0], groups};
  const SavedStatistics saved{allocate_statistic(call, mean, input, sets),
                              allocate_statistic(call, variance, input, sets), Spread::kVariance};
  ops::channel_norm(call, input, {groups, true, epsilon, view(scale), view(bias)}, {}, saved,
                    format(call.allocate_like(out, x)));
}

void GroupNormGrad(Call& call, const Tensor& x, const OptionalTensor& scale,
                   const OptionalTensor& bias, const Tensor& /*out*/, const Tensor& mean,
                   const Tensor& variance, const Tensor& dout, double epsilon, int groups,
                   const std::string& data_layout, Tensor* dx, Tensor* dscale, Tensor* dbias) {
  backward(call, x, scale, bias, dout, DataFormat(data_layout),
           {groups, true, epsilon, view(scale), {}},
           {view(mean), view(variance), Spread::kVariance}, false, dx, dscale, dbias);
}

}  // namespace
}  // namespace nvgpu

#define NVGPU_NORM_KERNEL(name, Function) \
  NVGPU_VIEW_KERNEL(name, Function, kFloats) { nvgpu::later_output_dtypes_vary(kernel); }

// Paddle would move the running statistics to the device, and have the kernel update those copies.
NVGPU_VIEW_KERNEL(batch_norm, BatchNorm, kFloats) {
  nvgpu::later_output_dtypes_vary(kernel);
  for (const int statistic : {1, 2}) nvgpu::input_stays_put(kernel, statistic);
}
NVGPU_NORM_KERNEL(batch_norm_infer, BatchNormInfer)
NVGPU_NORM_KERNEL(batch_norm_grad, BatchNormGrad)
NVGPU_NORM_KERNEL(batch_norm_double_grad, BatchNormGradGrad)
NVGPU_NORM_KERNEL(sync_batch_norm, SyncBatchNorm)
NVGPU_NORM_KERNEL(sync_batch_norm_grad, SyncBatchNormGrad)
NVGPU_NORM_KERNEL(instance_norm, InstanceNorm)
NVGPU_NORM_KERNEL(instance_norm_grad, InstanceNormGrad)
NVGPU_NORM_KERNEL(instance_norm_double_grad, InstanceNormDoubleGrad)
NVGPU_NORM_KERNEL(group_norm, GroupNorm)
NVGPU_NORM_KERNEL(group_norm_grad, GroupNormGrad)
