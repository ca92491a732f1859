#include "backends/gpu/register/kernel.h"
#include "headers/math/histogram_kernel.h"
#include "paddle/phi/kernels/bincount_kernel.h"
#include "paddle/phi/kernels/histogram_kernel.h"

namespace nvgpu {
namespace {

void Bincount(Call& call, const Tensor& x, const OptionalTensor& weights,
              const phi::Scalar& min_length, Tensor* out) {
  require(x.dims().size() == 1, "x must have one dimension, but has shape ", shape_of(x));
  DType dtype = DType::kInt64;
  if (weights) {
    const bool is_single = compute_dtype(dtype_of(weights->dtype())) == DType::kFloat32;
    dtype = is_single ? DType::kFloat32 : DType::kFloat64;
  }
  call.allocate(out, {0}, dtype);  // Paddle infers another dtype; the length comes later
  ops::bincount(call, view(x), view(weights), min_length.to<int64_t>(), call.allocate_later(out));
}

void Histogram(Call& call, const Tensor& x, const OptionalTensor& weights, int64_t bins, float low,
               float high, bool density, Tensor* out) {
  require(bins > 0, "bins must be positive, but is ", bins);
  const DType dtype = weights || density ? DType::kFloat32 : DType::kInt64;
  ops::histogram(call, view(x), view(weights), low, high, density,
                 call.allocate(out, {bins}, dtype));
}

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(bincount, Bincount, kFloats, kIndices) { nvgpu::output_dtype_varies(kernel); }
NVGPU_VIEW_KERNEL(histogram, Histogram, kFloats, kIndices) { nvgpu::output_dtype_varies(kernel); }
