#include "backends/gpu/register/kernel.h"
#include "headers/math/searchsorted_kernel.h"
#include "paddle/phi/kernels/searchsorted_kernel.h"

namespace nvgpu {
namespace {

void Searchsorted(Call& call, const Tensor& sequence, const Tensor& values, bool gives_int32,
                  bool right, Tensor* out) {
  const DType dtype = gives_int32 ? DType::kInt32 : DType::kInt64;
  ops::searchsorted(call, view(sequence), view(values), right,
                    call.allocate(out, shape_of(values), dtype));
}

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(searchsorted, Searchsorted, kFloats, kIndices) {
  nvgpu::output_dtype_varies(kernel);
}
