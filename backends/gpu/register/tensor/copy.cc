#include "backends/gpu/register/borrowing.h"
#include "backends/gpu/register/elementwise.h"
#include "backends/gpu/register/needless_copy.h"
#include "backends/gpu/register/optim/postponed_zeros.h"
#include "headers/tensor/copy_kernel.h"
#include "paddle/phi/kernels/assign_kernel.h"
#include "paddle/phi/kernels/cast_kernel.h"
#include "paddle/phi/kernels/contiguous_kernel.h"
#include "paddle/phi/kernels/fill_grad_kernel.h"
#include "paddle/phi/kernels/fill_kernel.h"
#include "paddle/phi/kernels/full_kernel.h"
#include "paddle/phi/kernels/strided_copy_kernel.h"

namespace nvgpu {
namespace {

// Makes `out` a tensor without memory, like `model` but of `dtype`.
void reset(Tensor* out, const Tensor& model, phi::DataType dtype) {
  out->clear();
  const phi::DenseTensorMeta meta(dtype, model.dims(), model.layout(), model.lod());
  out->set_meta(meta);
}

void Full(Call& call, const phi::IntArray& shape, const phi::Scalar& value, phi::DataType dtype,
          Tensor* out) {
  const View target = call.allocate(out, dims(shape), dtype_of(dtype));
  const Scalar number = scalar(value);
  if (postponed_zeros && is_floating(target.dtype) && number.real == 0) {
    return postponed_zeros->push_back(*out);
  }
  ops::full(call, number, target);
}

void FullLike(Call& call, const Tensor& x, const phi::Scalar& value, phi::DataType, Tensor* out) {
  ops::full(call, scalar(value), call.allocate(out, shape_of(x)));
}

// Paddle also calls this directly, on a view that it wants filled where it lies.
void Fill(Call& call, const Tensor&, const phi::Scalar& value, Tensor* out) {
  const bool is_view = out->initialized() && out->strides().size() == out->dims().size();
  ops::full(call, scalar(value), is_view ? view(*out) : call.allocate(out));
}

void FillGrad(Call& call, const Tensor&, const phi::Scalar&, Tensor* dx) {
  if (dx) ops::full(call, 0, call.allocate(dx));
}

void Contiguous(Call& call, const Tensor& x, Tensor* out) {
  if (contiguous_borrows || is_needless_copy(x)) return static_cast<void>(*out = x);
  const Tensor input = x;  // `out` may be `x` itself
  reset(out, input, input.dtype());
  ops::assign(call, view(input), call.allocate(out));
}

void StridedCopy(Call& call, const Tensor& x, const std::vector<int64_t>& shape,
                 const std::vector<int64_t>& strides, int64_t offset, Tensor* out) {
  const View input = view(x);
  phi::DenseTensorMeta meta = x.meta();
  meta.dims = common::make_ddim(shape);
  meta.strides = common::make_ddim(strides);
  meta.offset = offset;
  out->set_meta(meta);
  const View target = view(*out);
  const OptionalView regrouped =
      input.numel() == target.numel() ? input.try_reshape(target.shape) : std::nullopt;
  ops::assign(call, regrouped.value_or(input), target);
}

void Assign(Call& call, const Tensor& x, Tensor* out) {
  if (!x.has_allocation()) return;  // a variable that a static graph never set
  const View input = view(x);
  ops::assign(call, input, call.allocate(out, input.shape, input.dtype));
}

// What a static graph's assign calls.
void AssignRaw(Call& call, const OptionalTensor& x, Tensor* out) {
  if (x) Assign(call, *x, out);
}

void Cast(Call& call, const Tensor& x, phi::DataType dtype, Tensor* out) {
  const Tensor input = x;
  // Views of `x` must keep their values, so an in-place cast takes new memory.
  if (dtype != input.dtype() || !out->IsSharedWith(input)) reset(out, input, dtype);
  ops::assign(call, view(input), call.allocate_like(out, input));
}

}  // namespace
}  // namespace nvgpu

NVGPU_KERNEL(full, Full, NVGPU_STORAGE_TYPES) {}
NVGPU_VIEW_KERNEL(full_like, FullLike, NVGPU_ALL_TYPES) { nvgpu::input_stays_put(kernel); }
NVGPU_KERNEL(fill, Fill, NVGPU_STORAGE_TYPES) {}
NVGPU_KERNEL(fill_grad, FillGrad, NVGPU_ALL_TYPES) {}
NVGPU_KERNEL(contiguous, Contiguous, NVGPU_STORAGE_TYPES) {}
NVGPU_KERNEL(strided_copy, StridedCopy, NVGPU_STORAGE_TYPES) {}
NVGPU_VIEW_KERNEL(assign, Assign, NVGPU_STORAGE_TYPES) {}
NVGPU_KERNEL(assign_raw, AssignRaw, NVGPU_STORAGE_TYPES) {}
NVGPU_VIEW_KERNEL(cast, Cast, NVGPU_STORAGE_TYPES) { nvgpu::output_dtype_varies(kernel); }
