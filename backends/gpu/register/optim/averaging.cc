#include "backends/gpu/register/optim/in_place.h"
#include "headers/optim/averaging_kernel.h"
#include "paddle/phi/kernels/asgd_kernel.h"
#include "paddle/phi/kernels/average_accumulates_kernel.h"

namespace nvgpu {
namespace {

void ASGD(Call& call, const Tensor& param, const Tensor& grad, const Tensor& learning_rate,
          const Tensor& total, const Tensor& oldest, const Tensor& count,
          const OptionalTensor& master, bool multi_precision, Tensor* param_out, Tensor* total_out,
          Tensor* oldest_out, Tensor* master_out) {
  const ops::AsgdSlot slot{parameter(call, param, grad, learning_rate, master.get_ptr(),
                                     multi_precision, param_out, master_out),
                           updated(call, total, total_out), updated(call, oldest, oldest_out),
                           view(count)};
  ops::asgd(call, {slot});
}

void AverageAccumulates(Call& call, const Tensor& param, const Tensor& recent,
                        const Tensor& earlier, const Tensor& last_window, const Tensor& in_window,
                        const Tensor& in_last_window, const Tensor& steps, float share_of_steps,
                        int64_t longest, int64_t shortest, Tensor* recent_out, Tensor* earlier_out,
                        Tensor* last_window_out, Tensor* in_window_out, Tensor* in_last_window_out,
                        Tensor* steps_out) {
  const ops::WeightSums sums{updated(call, recent, recent_out),
                             updated(call, earlier, earlier_out),
                             updated(call, last_window, last_window_out),
                             updated(call, in_window, in_window_out),
                             updated(call, in_last_window, in_last_window_out),
                             updated(call, steps, steps_out)};
  ops::average_accumulates(call, view(param), sums, {share_of_steps, longest, shortest});
}

}  // namespace
}  // namespace nvgpu

NVGPU_KERNEL(asgd, ASGD, kFloats) {
  nvgpu::states_may_be_wider(kernel_key, kernel);
  for (const int number : {2, 5}) nvgpu::input_is_wide(kernel_key, kernel, number);
}
NVGPU_KERNEL(average_accumulates, AverageAccumulates, kFloats) {
  for (const int count : {3, 4, 5}) kernel->OutputAt(count).SetDataType(phi::DataType::INT64);
}
