#include "kernels/primitives/copy.h"

#include "backends/gpu/register/borrowing.h"
#include "backends/gpu/register/elementwise.h"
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
  if (contiguous_borrows) return static_cast<void>(*out = x);
  const Tensor input = x;  // `out` may be `x` itself
  reset(out, input, input.dtype());
  ops::assign(call, view(input), call.allocate_like(out, input));
}

// Ends an in-place op on a view, whose result is `x`, and copies between views.
void StridedCopy(Call& call, const Tensor& x, const std::vector<int64_t>& shape,
                 const std::vector<int64_t>& strides, int64_t offset, Tensor* out) {
  // The view's memory has no room for another dtype, and its other views could not read one.
  if (out->dtype() != x.dtype()) {
    reset(out, x, x.dtype());
    return ops::assign(call, view(x), call.allocate_like(out, x));
  }
  phi::DenseTensorMeta meta = x.meta();
  meta.dims = common::make_ddim(shape);
  meta.strides = common::make_ddim(strides);
  meta.offset = offset;
  const View input = view(x);
  out->set_meta(meta);
  const View target = view(*out);
  const bool is_regrouped = input.numel() == target.numel();
  ops::assign(call, is_regrouped ? reshaped(call, input, target.shape) : input, target);
}

void Assign(Call& call, const Tensor& x, Tensor* out) {
  if (!x.has_allocation()) return;  // a variable that a static graph never set
  const View input = view(x);
  ops::assign(call, input, call.allocate_like(out, x, input.shape, input.dtype));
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

NVGPU_KERNEL(full, Full, kStorageTypes) {}
NVGPU_VIEW_KERNEL(full_like, FullLike, kAllTypes) { nvgpu::input_stays_put(kernel); }
NVGPU_VIEW_KERNEL(fill, Fill, kStorageTypes) {}
NVGPU_KERNEL(fill_grad, FillGrad, kAllTypes) {}
NVGPU_VIEW_KERNEL(contiguous, Contiguous, kStorageTypes) {}
NVGPU_VIEW_KERNEL(strided_copy, StridedCopy, kStorageTypes) {}
NVGPU_VIEW_KERNEL(assign, Assign, kStorageTypes) {}
NVGPU_KERNEL(assign_raw, AssignRaw, kStorageTypes) {}
NVGPU_VIEW_KERNEL(cast, Cast, kStorageTypes) { nvgpu::output_dtype_varies(kernel); }
