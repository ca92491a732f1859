// sources: ignore, since this only calls Paddle's copies.

#include "backends/gpu/register/places/moving.h"

#include "paddle/phi/backends/context_pool.h"
#include "paddle/phi/core/kernel_factory.h"
#include "paddle/phi/core/tensor_utils.h"

namespace nvgpu::places {
namespace {

using Tensor = phi::DenseTensor;
using Sizes = const std::vector<int64_t>&;

const phi::DeviceContext& context_of(const phi::Place& place) {
  return *phi::DeviceContextPool::Instance().Get(place);
}

// Into the memory that `target` has, if that is dense and lies on `place`.
void copy(const Tensor& source, const phi::Place& place, Tensor* target) {
  const bool downloads = place.GetType() == phi::AllocationType::CPU;
  phi::DenseTensorUtils::GetMutableMeta(target)->layout = source.layout();
  phi::Copy(context_of(downloads ? source.place() : place), source, place,
            /*blocking=*/source.place() != place, target);
}

void write_into_view(const Tensor& source, Tensor* view) {
  const phi::Place place = view->place();
  const phi::KernelKey key(phi::TransToPhiBackend(place), phi::DataLayout::ALL_LAYOUT,
                           view->dtype());
  const auto strided_copy =
      phi::KernelFactory::Instance()
          .SelectKernelOrThrowError("strided_copy", key)
          .kernel.GetVariadicKernelFn<void (*)(const phi::DeviceContext&, const Tensor&, Sizes,
                                               Sizes, int64_t, Tensor*)>();
  const bool is_ready = source.place() == place && source.meta().is_contiguous();
  strided_copy(context_of(place), is_ready ? source : copied_to(place, source),
               common::vectorize(view->dims()), common::vectorize(view->strides()),
               view->meta().offset, view);
}

}  // namespace

Tensor copied_to(const phi::Place& place, const Tensor& tensor) {
  Tensor result;
  copy(tensor, place, &result);
  phi::DenseTensorUtils::GetMutableMeta(&result)->legacy_lod = tensor.lod();
  return result;
}

void put_back(Tensor* out, const Tensor& before) {
  if (!has_elements(*out)) return;
  Tensor target = before;
  const bool is_dense = target.meta().is_contiguous();
  const bool fits = out->dtype() == before.dtype() &&
                    (is_dense ? out->numel() == before.numel() : out->dims() == before.dims());
  if (!fits) {
    target = copied_to(before.place(), *out);
  } else if (is_dense) {
    copy(*out, before.place(), &target);
  } else {
    write_into_view(*out, &target);
  }
  out->ShareDataWith(target);
}

}  // namespace nvgpu::places
