// Custom ops as they are written for a CUDA build of Paddle. They know nothing of the plugin.

#include "paddle/extension.h"

using Tensors = std::vector<paddle::Tensor>;

#ifdef PADDLE_WITH_CUDA
Tensors smooth_on_gpu(const paddle::Tensor& x, float weight);
#endif

// Each element of a matrix gains `weight` times its left neighbour. The CPU only says that it ran.
Tensors smooth(const paddle::Tensor& x, float weight) {
#ifdef PADDLE_WITH_CUDA
  if (x.is_gpu()) return smooth_on_gpu(x, weight);
#endif
  PD_CHECK(x.is_cpu() && x.place() == paddle::PlaceType::kCPU, "x is nowhere");
  return {paddle::full(x.shape(), -1, x.dtype(), x.place())};
}

PD_BUILD_OP(smooth)
    .Inputs({"X"})
    .Outputs({"Y"})
    .Attrs({"weight: float"})
    .SetKernelFn(PD_KERNEL(smooth));

// Ones for the ways of asking about the GPU that answer rightly.
Tensors ask(const paddle::Tensor& x) {
  const paddle::Place place = x.place();
  const auto is_made_here = [&](const paddle::Place& where) {
    return paddle::empty({1}, x.dtype(), where).place() == place;
  };
  const std::vector<bool> answers{
      place == paddle::GPUPlace(),
      place == paddle::PlaceType::kGPU,
      place.GetType() == phi::AllocationType::GPU,
      phi::is_gpu_place(place) && !phi::is_gpu_place(paddle::CPUPlace()),
      is_made_here(paddle::GPUPlace(0)),
      is_made_here(paddle::DefaultGPUPlace()),
      is_made_here(paddle::PlaceType::kGPU),
      is_made_here(phi::Place(phi::AllocationType::GPU)),
      paddle::Tensor(paddle::PlaceType::kGPU, {2}).is_gpu(),
      x.copy_to(paddle::CPUPlace(), true).copy_to(paddle::GPUPlace(), true).is_gpu(),
  };
  auto out = paddle::empty({int64_t(answers.size())}, paddle::DataType::BOOL, paddle::CPUPlace());
  std::copy(answers.begin(), answers.end(), out.data<bool>());
  return {out};
}

PD_BUILD_OP(ask).Inputs({"X"}).Outputs({"Answers"}).SetKernelFn(PD_KERNEL(ask));
