#include "backends/gpu/register/kernel.h"
#include "backends/gpu/register/random_stream.h"
#include "headers/nn/dropout_kernel.h"
#include "paddle/phi/kernels/dropout_grad_kernel.h"
#include "paddle/phi/kernels/dropout_kernel.h"

namespace nvgpu {
namespace {

double rate_of(const phi::Scalar& p) {
  const double rate = p.to<double>();
  require(rate >= 0 && rate <= 1, "the probability must lie in [0, 1], and is ", rate);
  return rate;
}

// Either training makes up for what it drops, or inference does.
double scale_of(double rate, bool is_test, const std::string& mode) {
  const bool upscales = mode == "upscale_in_train";
  if (is_test) return upscales ? 1 : 1 - rate;
  return upscales && rate < 1 ? 1 / (1 - rate) : 1;
}

RandomStream stream_of(Call& call, const OptionalTensor& seed_tensor, int seed, bool fix_seed) {
  if (seed_tensor) {
    const int* const stored = seed_tensor->data<int>();
    const bool on_host = seed_tensor->place().GetType() == phi::AllocationType::CPU;
    seed = on_host ? *stored : call.download(stored);
  }
  return seed_tensor || fix_seed ? RandomStream{static_cast<uint64_t>(seed)}
                                 : next_random_stream(call);
}

void DropoutRaw(Call& call, const Tensor& x, const OptionalTensor& seed_tensor,
                const phi::Scalar& p, bool is_test, const std::string& mode, int seed,
                bool fix_seed, Tensor* out, Tensor* mask) {
  const View input = view(x), result = call.allocate(out, input.shape);
  const double rate = rate_of(p), scale = scale_of(rate, is_test, mode);
  if (is_test) return ops::scale_kept(call, input, std::nullopt, scale, result);
  ops::dropout(call, stream_of(call, seed_tensor, seed, fix_seed), input, rate, scale, result,
               mask ? call.allocate(mask, input.shape, DType::kUInt8)
                    : call.scratch(DType::kUInt8, input.shape));
}

void DropoutGradRaw(Call& call, const Tensor& mask, const Tensor& dout, const phi::Scalar& p,
                    bool is_test, const std::string& mode, Tensor* dx) {
  const View gradient = view(dout);
  ops::scale_kept(call, gradient, is_test ? std::nullopt : OptionalView(view(mask)),
                  scale_of(rate_of(p), is_test, mode), call.allocate(dx, gradient.shape));
}

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(dropout, DropoutRaw, kFloats) {
  nvgpu::input_stays_put(kernel, 1);
  kernel->OutputAt(1).SetDataType(phi::DataType::UINT8);
}
NVGPU_VIEW_KERNEL(dropout_grad, DropoutGradRaw, kFloats) {}
