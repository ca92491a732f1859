#include "backends/gpu/register/kernel.h"
#include "headers/linalg/spectral_norm_kernel.h"
#include "paddle/phi/kernels/spectral_norm_grad_kernel.h"
#include "paddle/phi/kernels/spectral_norm_kernel.h"

namespace nvgpu {
namespace {

ops::PowerIteration power_iteration(const Tensor& weight, const Tensor& u, const Tensor& v,
                                    int axis, int steps, float epsilon) {
  require(weight.dims().size() >= 2, "a weight of shape ", shape_of(weight), " is no matrix");
  return {view(u), view(v), normalize_axis(axis, weight.dims().size()), steps, epsilon};
}

void SpectralNorm(Call& call, const Tensor& weight, const Tensor& u, const Tensor& v, int axis,
                  int steps, float epsilon, Tensor* out) {
  ops::spectral_norm(call, view(weight), power_iteration(weight, u, v, axis, steps, epsilon),
                     call.allocate(out, shape_of(weight)));
}

void SpectralNormGrad(Call& call, const Tensor& weight, const Tensor& u, const Tensor& v,
                      const Tensor& dout, int axis, int steps, float epsilon, Tensor* dweight) {
  const View incoming = view(dout);
  ops::spectral_norm_grad(call, view(weight), power_iteration(weight, u, v, axis, steps, epsilon),
                          incoming, call.allocate(dweight, shape_of(weight)));
}

}  // namespace
}  // namespace nvgpu

NVGPU_KERNEL(spectral_norm, SpectralNorm, kFloats) {}
NVGPU_KERNEL(spectral_norm_grad, SpectralNormGrad, kFloats) {}
