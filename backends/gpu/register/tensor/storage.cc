// sources: ignore, since these kernels compute nothing: they only choose a tensor's memory.

#include "backends/gpu/register/kernel.h"
#include "headers/tensor/copy_kernel.h"
#include "headers/tensor/reach.h"
#include "paddle/phi/kernels/empty_kernel.h"
#include "paddle/phi/kernels/numel_kernel.h"
#include "paddle/phi/kernels/set_kernel.h"

// Paddle ships no header for this.
namespace phi {
template <class T, class Context>
void ShareDataKernel(const Context&, const DenseTensor& x, DenseTensor* out);
}

namespace nvgpu {
namespace {

using Block = std::shared_ptr<phi::Allocation>;

// Paddle has this for every plugin, but there a size whose bytes overflow gets a small block.
void Empty(Call& call, const phi::IntArray& shape, phi::DataType dtype, Tensor* out) {
  call.allocate(out, dims(shape), dtype_of(dtype));
}

void EmptyLike(Call& call, const Tensor& x, phi::DataType, Tensor* out) {
  call.allocate(out, shape_of(x));
}

void Numel(Call& call, const Tensor& x, Tensor* out) {
  *call.paddle().HostAlloc<int64_t>(out) = x.numel();
}

void ShareData(Call&, const Tensor& x, Tensor* out) { out->ShareDataWith(x); }

// A block of `count` elements that begins with the `held` ones of `block`.
Block grown(Call& call, const Block& block, DType dtype, int64_t held, int64_t count) {
  Tensor larger;
  const View elements = call.allocate(&larger, {count}, dtype);
  if (held > 0) {
    ops::assign(call, View::dense(block->ptr(), dtype, {held}), elements.slice(0, 0, held));
  }
  return larger.Holder();
}

// Tensor.set_, which makes `out` a view of the source's memory, and resize_, which may outgrow it.
// The offset counts bytes from the start of that memory. Its default of 0 means the source's own.
void Set(Call& call, const Tensor& x, const Tensor& source, const std::vector<int64_t>& shape,
         const std::vector<int64_t>& strides, int64_t offset, Tensor* out) {
  call.see_declared_strides();
  const DType dtype = dtype_of(source.dtype());
  const int size = size_of(dtype);
  if (offset == 0) offset = source.meta().offset;
  require(x.dtype() == source.dtype(), "a tensor of ", dtype_of(x.dtype()),
          " cannot share the memory of one of ", dtype);
  require(shape.size() == strides.size() && offset >= 0 && offset % size == 0, "shape ",
          dims(shape), ", strides ", dims(strides), " and offset ", offset, " are no view of ",
          dtype);

  Block block = source.Holder();
  if (dims(shape).product() > 0) {
    const Reach reach(dims(shape), dims(strides), offset / size);
    const int64_t held = block ? block->size() / size : 0;
    const bool may_grow = held == 0 || x.IsSharedWith(source);
    require(reach.low >= 0 && (reach.high < held || may_grow), "shape ", dims(shape),
            " with strides ", dims(strides), " at offset ", offset, " reaches outside the ",
            held * size, " bytes of the source");
    if (reach.high >= held) block = grown(call, block, dtype, held, reach.high + 1);
  }
  phi::DenseTensorMeta meta(source.dtype(), common::make_ddim(shape), common::make_ddim(strides));
  meta.offset = offset;
  out->ShareDataWith(Tensor(block, meta));
}

}  // namespace
}  // namespace nvgpu

NVGPU_KERNEL(empty, Empty, kStorageTypes) {}
NVGPU_KERNEL(share_data, ShareData, kAllTypes) {}
NVGPU_VIEW_KERNEL(set, Set, kAllTypes) {}
// Paddle has these two for every plugin, in the other dtypes.
NVGPU_KERNEL(empty_like, EmptyLike, kComplexes) { nvgpu::input_stays_put(kernel); }
NVGPU_KERNEL(numel, Numel, DType::kInt8, DType::kUInt16, DType::kUInt32, DType::kUInt64) {
  nvgpu::input_stays_put(kernel);
  kernel->OutputAt(0).SetBackend(phi::Backend::CPU);
  kernel->OutputAt(0).SetDataType(phi::DataType::INT64);
}
