// sources: ignore, since these kernels compute nothing. Paddle has them for every plugin, but not
// for every dtype that the CPU has.

#include "backends/gpu/register/kernel.h"
#include "paddle/phi/kernels/empty_kernel.h"
#include "paddle/phi/kernels/numel_kernel.h"

namespace nvgpu {
namespace {

void Empty(Call& call, const phi::IntArray& shape, phi::DataType dtype, Tensor* out) {
  call.allocate(out, dims(shape), dtype_of(dtype));
}

void EmptyLike(Call& call, const Tensor& x, phi::DataType, Tensor* out) {
  call.allocate(out, shape_of(x));
}

void Numel(Call& call, const Tensor& x, Tensor* out) {
  *call.paddle().HostAlloc<int64_t>(out) = x.numel();
}

}  // namespace
}  // namespace nvgpu

NVGPU_KERNEL(empty, Empty, NVGPU_COMPLEXES, phi::dtype::float8_e4m3fn, phi::dtype::float8_e5m2) {}
NVGPU_KERNEL(empty_like, EmptyLike, NVGPU_COMPLEXES) { nvgpu::input_stays_put(kernel); }
NVGPU_KERNEL(numel, Numel, int8_t, uint16_t, uint32_t, uint64_t) {
  nvgpu::input_stays_put(kernel);
  kernel->OutputAt(0).SetBackend(phi::Backend::CPU);
  kernel->OutputAt(0).SetDataType(phi::DataType::INT64);
}
