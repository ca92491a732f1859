#include "backends/gpu/register/kernel.h"
#include "backends/gpu/register/random_stream.h"
#include "headers/tensor/copy_kernel.h"
#include "headers/tensor/distribution_kernel.h"
#include "paddle/phi/kernels/bernoulli_kernel.h"
#include "paddle/phi/kernels/binomial_kernel.h"
#include "paddle/phi/kernels/dirichlet_kernel.h"
#include "paddle/phi/kernels/poisson_grad_kernel.h"
#include "paddle/phi/kernels/poisson_kernel.h"
#include "paddle/phi/kernels/standard_gamma_kernel.h"
#include "paddle/phi/kernels/truncated_gaussian_random_kernel.h"

namespace nvgpu {
namespace {

template <auto op>
void sample(Call& call, const Tensor& parameter, Tensor* out) {
  const View input = view(parameter);
  op(call, next_random_stream(call), input, call.allocate(out, input.shape));
}
constexpr auto Bernoulli = sample<ops::bernoulli>;
constexpr auto Poisson = sample<ops::poisson>;
constexpr auto StandardGamma = sample<ops::standard_gamma>;
constexpr auto Dirichlet = sample<ops::dirichlet>;

void PoissonGrad(Call& call, const Tensor& dout, Tensor* dx) {
  ops::full(call, 0, call.allocate(dx, shape_of(dout)));
}

void Binomial(Call& call, const Tensor& count, const Tensor& probability, Tensor* out) {
  ops::binomial(call, next_random_stream(call), view(count), view(probability),
                call.allocate(out, shape_of(count), DType::kInt64));
}

void TruncatedGaussianRandom(Call& call, const std::vector<int>& shape, float mean, float deviation,
                             int seed, float low, float high, phi::DataType dtype, Tensor* out) {
  ops::truncated_gaussian(call, random_stream(call, seed), mean, deviation, low, high,
                          call.allocate(out, dims(shape), dtype_of(dtype)));
}

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(bernoulli, Bernoulli, kFloats) {}
NVGPU_VIEW_KERNEL(poisson, Poisson, kFloats) {}
NVGPU_VIEW_KERNEL(poisson_grad, PoissonGrad, kFloats) {}
NVGPU_VIEW_KERNEL(standard_gamma, StandardGamma, kFloats) {}
NVGPU_VIEW_KERNEL(dirichlet, Dirichlet, kFloats) {}
NVGPU_VIEW_KERNEL(binomial, Binomial, kFloats) {
  kernel->OutputAt(0).SetDataType(phi::DataType::INT64);
}
NVGPU_KERNEL(truncated_gaussian_random, TruncatedGaussianRandom, kFloats) {}
