#include "backends/gpu/register/elementwise.h"
#include "headers/nn/softmax_kernel.h"
#include "paddle/phi/kernels/log_softmax_grad_kernel.h"
#include "paddle/phi/kernels/log_softmax_kernel.h"
#include "paddle/phi/kernels/softmax_grad_kernel.h"
#include "paddle/phi/kernels/softmax_kernel.h"

namespace nvgpu {
namespace {

constexpr auto Softmax = unary<ops::softmax, int>;
constexpr auto SoftmaxGrad = binary<ops::softmax_grad, int>;
constexpr auto LogSoftmax = unary<ops::log_softmax, int>;
constexpr auto LogSoftmaxGrad = binary<ops::log_softmax_grad, int>;

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(softmax, Softmax, kFloats) {}
NVGPU_VIEW_KERNEL(softmax_grad, SoftmaxGrad, kFloats) {}
NVGPU_VIEW_KERNEL(log_softmax, LogSoftmax, kFloats) {}
NVGPU_VIEW_KERNEL(log_softmax_grad, LogSoftmaxGrad, kFloats) {}
