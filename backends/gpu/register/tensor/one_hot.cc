#include <algorithm>

#include "backends/gpu/register/kernel.h"
#include "headers/math/min_max_kernel.h"
#include "headers/tensor/one_hot_kernel.h"
#include "paddle/phi/kernels/one_hot_kernel.h"

// Paddle ships no header for these.
namespace phi {
template <class T, class Context>
void SequenceMaskScalarKernel(const Context&, const DenseTensor& x, const Scalar& max_len,
                              DataType out_dtype, DenseTensor* y);
template <class T, class Context>
void SequenceMaskKernel(const Context&, const DenseTensor& x,
                        const paddle::optional<DenseTensor>& max_len_tensor, int max_len,
                        DataType out_dtype, DenseTensor* y);
template <class T, class Context>
void OneHotRawKernel(const Context&, const DenseTensor& x, const Scalar& depth, DataType dtype,
                     bool allow_out_of_range, DenseTensor* out);
}  // namespace phi

namespace nvgpu {
namespace {

// The form in programs from before Paddle 3.
void OneHotRaw(Call& call, const Tensor& x, const phi::Scalar& classes, phi::DataType dtype,
               bool allow_out_of_range, Tensor* out) {
  const Dims shape = join(shape_of(x), {classes.to<int64_t>()});
  ops::one_hot(call, view(x), allow_out_of_range, call.allocate(out, shape, dtype_of(dtype)));
}

void OneHot(Call& call, const Tensor& x, const phi::Scalar& classes, Tensor* out) {
  OneHotRaw(call, x, classes, phi::DataType::FLOAT32, false, out);
}

// A negative length stands for the longest in `x`, for which it waits for the device.
void SequenceMaskScalar(Call& call, const Tensor& x, const phi::Scalar& max_length,
                        phi::DataType dtype, Tensor* out) {
  const View lengths = view(x);
  int64_t width = max_length.to<int64_t>();
  if (width < 0) width = std::max<int64_t>(ops::integer_range(call, lengths).greatest, 0);
  ops::sequence_mask(call, lengths,
                     call.allocate(out, join(lengths.shape, {width}), dtype_of(dtype)));
}

// The form in programs from before Paddle 3.
void SequenceMask(Call& call, const Tensor& x, const OptionalTensor& given_length, int max_length,
                  phi::DataType dtype, Tensor* out) {
  SequenceMaskScalar(call, x, given_length ? phi::Scalar(*given_length) : max_length, dtype, out);
}

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(one_hot, OneHot, kIndices) {
  kernel->OutputAt(0).SetDataType(phi::DataType::FLOAT32);
}
NVGPU_VIEW_KERNEL(sequence_mask_scalar, SequenceMaskScalar, kFloats, kIndices) {
  nvgpu::output_dtype_varies(kernel);
}
NVGPU_KERNEL(sequence_mask, SequenceMask, kFloats, kIndices) {
  nvgpu::input_stays_put(kernel, 1);
  nvgpu::output_dtype_varies(kernel);
}
NVGPU_KERNEL(one_hot_raw, OneHotRaw, kIndices) { nvgpu::output_dtype_varies(kernel); }
