#include "backends/gpu/register/kernel.h"
#include "backends/gpu/register/random_stream.h"
#include "headers/tensor/copy_kernel.h"
#include "headers/tensor/random_kernel.h"
#include "paddle/phi/kernels/exponential_kernel.h"
#include "paddle/phi/kernels/gaussian_inplace_grad_kernel.h"
#include "paddle/phi/kernels/gaussian_kernel.h"
#include "paddle/phi/kernels/legacy/uniform_kernel.h"
#include "paddle/phi/kernels/randint_kernel.h"
#include "paddle/phi/kernels/random_grad_kernel.h"
#include "paddle/phi/kernels/random_kernel.h"
#include "paddle/phi/kernels/uniform_inplace_grad_kernel.h"
#include "paddle/phi/kernels/uniform_inplace_kernel.h"
#include "paddle/phi/kernels/uniform_kernel.h"

namespace nvgpu {
namespace {

void Uniform(Call& call, const phi::IntArray& shape, phi::DataType dtype, const phi::Scalar& low,
             const phi::Scalar& high, int seed, Tensor* out) {
  ops::uniform(call, random_stream(call, seed), scalar(low).real, scalar(high).real,
               call.allocate(out, dims(shape), dtype_of(dtype)));
}

void UniformRaw(Call& call, const phi::IntArray& shape, phi::DataType dtype, const phi::Scalar& low,
                const phi::Scalar& high, int seed, int diagonal_length, int row_length,
                float diagonal_value, Tensor* out) {
  const View result = call.allocate(out, dims(shape), dtype_of(dtype));
  const View diagonal = result.flatten().slice(0, 0, diagonal_length, row_length + int64_t{1});
  ops::uniform(call, random_stream(call, seed), scalar(low).real, scalar(high).real, result);
  ops::full(call, diagonal_value, diagonal);
}

void UniformInplace(Call& call, const Tensor& x, float low, float high, int seed,
                    int diagonal_length, int row_length, float diagonal_value, Tensor* out) {
  UniformRaw(call, common::vectorize(x.dims()), x.dtype(), low, high, seed, diagonal_length,
             row_length, diagonal_value, out);
}

void Gaussian(Call& call, const phi::IntArray& shape, float mean, float deviation, int seed,
              phi::DataType dtype, Tensor* out) {
  ops::gaussian(call, random_stream(call, seed), mean, deviation,
                call.allocate(out, dims(shape), dtype_of(dtype)));
}

void GaussianInplace(Call& call, const Tensor& x, float mean, float deviation, int seed,
                     Tensor* out) {
  ops::gaussian(call, random_stream(call, seed), mean, deviation, call.allocate(out, shape_of(x)));
}

void Exponential(Call& call, const Tensor& x, float rate, Tensor* out) {
  ops::exponential(call, next_random_stream(call), rate, call.allocate(out, shape_of(x)));
}

void Randint(Call& call, int low, int high, const phi::IntArray& shape, phi::DataType dtype,
             Tensor* out) {
  ops::randint(call, next_random_stream(call), low, high,
               call.allocate(out, dims(shape), dtype_of(dtype)));
}

void Random(Call& call, const Tensor& x, int64_t low, int64_t high, Tensor* out) {
  ops::randint(call, next_random_stream(call), low, high, call.allocate(out, shape_of(x)));
}

// Values that were overwritten had no effect.
template <class... Attributes>
void zero_gradient(Call& call, const Tensor& dout, Attributes..., Tensor* dx) {
  if (dx) ops::full(call, 0, call.allocate(dx, shape_of(dout)));
}
constexpr auto UniformInplaceGrad = zero_gradient<float, float, int, int, int, float>;
constexpr auto GaussianInplaceGrad = zero_gradient<float, float, int>;
constexpr auto RandomGrad = zero_gradient<int64_t, int64_t>;

}  // namespace
}  // namespace nvgpu

NVGPU_KERNEL(uniform, Uniform, kInexact) {}
NVGPU_KERNEL(uniform_raw, UniformRaw, kFloats) {}
NVGPU_KERNEL(uniform_inplace, UniformInplace, kFloats) {}
NVGPU_KERNEL(uniform_inplace_grad, UniformInplaceGrad, kFloats) {}
NVGPU_KERNEL(gaussian, Gaussian, kInexact) {}
NVGPU_KERNEL(gaussian_inplace, GaussianInplace, kInexact) {}
NVGPU_KERNEL(gaussian_inplace_grad, GaussianInplaceGrad, kInexact) {}
NVGPU_KERNEL(exponential, Exponential, kFloats) {}
NVGPU_KERNEL(randint, Randint, kIndices) {}
NVGPU_KERNEL(random, Random, kFloats, kIndices) {}
NVGPU_KERNEL(random_grad, RandomGrad, kFloats) {}
