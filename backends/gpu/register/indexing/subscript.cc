#include "backends/gpu/register/kernel.h"
#include "backends/gpu/register/tensor/number_list.h"
#include "headers/indexing/subscript_kernel.h"
#include "paddle/phi/kernels/index_elementwise_get_grad_kernel.h"
#include "paddle/phi/kernels/index_elementwise_get_kernel.h"
#include "paddle/phi/kernels/index_elementwise_put_grad_kernel.h"
#include "paddle/phi/kernels/index_elementwise_put_kernel.h"
#include "paddle/phi/kernels/set_value_grad_kernel.h"
#include "paddle/phi/kernels/set_value_kernel.h"

namespace nvgpu {
using Sizes = const std::vector<int64_t>&;
}

// Paddle ships no header for these two.
namespace phi {
template <class T, class Context>
void IndexElementwisePutWithTensorKernel(const Context&, const DenseTensor&, const nvgpu::Tensors&,
                                         const DenseTensor&, nvgpu::Sizes, nvgpu::Sizes,
                                         nvgpu::Sizes, nvgpu::Sizes, int64_t, DenseTensor*);
template <class T, class Context>
void IndexElementwisePutWithTensorGradKernel(const Context&, const DenseTensor&,
                                             const nvgpu::Tensors&, const DenseTensor&,
                                             const DenseTensor&, nvgpu::Sizes, nvgpu::Sizes,
                                             nvgpu::Sizes, nvgpu::Sizes, int64_t, DenseTensor*,
                                             DenseTensor*);
}  // namespace phi

namespace nvgpu {
namespace {

using Bounds = const phi::IntArray&;

Slices slices(Bounds starts, Bounds stops, Bounds steps, Sizes axes, Sizes dropped, Sizes added) {
  return {dims(axes), dims(starts), dims(stops), dims(steps), dims(dropped), dims(added)};
}

void SetValue(Call& call, const Tensor& x, Bounds starts, Bounds stops, Bounds steps, Sizes axes,
              Sizes dropped, Sizes added, Sizes shape, const std::vector<phi::Scalar>& values,
              Tensor* out) {
  const View input = view(x), result = call.allocate(out, input.shape);
  const Slices where = slices(starts, stops, steps, axes, dropped, added);
  if (values.size() == 1) return ops::set_value(call, input, where, scalar(values[0]), result);
  const Dims values_shape = values.empty() ? Dims{0} : dims(shape);  // Paddle then says [1]
  ops::set_value(call, input, where, upload_numbers(call, values, values_shape, input.dtype),
                 result);
}

void SetTensorValue(Call& call, const Tensor& x, const Tensor& values, Bounds starts, Bounds stops,
                    Bounds steps, Sizes axes, Sizes dropped, Sizes added, Tensor* out) {
  const View input = view(x), assigned = view(values);
  ops::set_value(call, input, slices(starts, stops, steps, axes, dropped, added), assigned,
                 call.allocate(out, input.shape));
}

void SetValueGrad(Call& call, const Tensor& dout, Bounds starts, Bounds stops, Bounds steps,
                  Sizes axes, Sizes dropped, Sizes added, Tensor* dx, Tensor* dvalues) {
  const View incoming = view(dout);
  // The old executor infers no shape for it.
  const OptionalView whole = dx ? OptionalView(call.allocate(dx, incoming.shape)) : std::nullopt;
  ops::set_value_grad(call, incoming, slices(starts, stops, steps, axes, dropped, added), whole,
                      call.allocate_if_wanted(dvalues));
}

void SetValueWithScalarGrad(Call& call, const Tensor& dout, Bounds starts, Bounds stops,
                            Bounds steps, Sizes axes, Sizes dropped, Sizes added, Tensor* dx) {
  SetValueGrad(call, dout, starts, stops, steps, axes, dropped, added, dx, nullptr);
}

// Like its shape, the strides of an input outlive its data.
Dims strides_of(const Tensor& x) {
  const phi::DDim& strides = x.strides();
  if (strides.size() != x.dims().size()) return dense_strides(shape_of(x));
  return Dims(strides.Get(), strides.Get() + strides.size());
}

// `shape` and `strides` describe the result, with a stride of 0 along the indices' dimensions.
// `byte_steps` holds the indexed axes' strides. `lengths` holds their lengths, then -1, and then
// the indices' shape, given the result's rank by dimensions of 1. A number may instead be
// assigned through one mask, and `shape` and `strides` are then those of the masked part.
Subscript subscript(const Tensor& x, const Tensors& tensors, Sizes shape, Sizes strides,
                    Sizes lengths, Sizes byte_steps, int64_t byte_offset) {
  const int rank = shape.size(), count = tensors.size(), element = size_of(dtype_of(x.dtype()));
  if (count == 1 && tensors[0]->dtype() == phi::DataType::BOOL) {
    return {strides_of(x), byte_offset / element, dims(shape), dims(strides),
            {0},           view(*tensors[0])};
  }
  require(strides.size() == shape.size() && byte_steps.size() == tensors.size() &&
              static_cast<int>(lengths.size()) > count + rank && lengths[count] == -1,
          "shape ", dims(shape), ", strides ", dims(strides), " and steps ", dims(byte_steps),
          " do not describe ", count, " indices");
  const int64_t* const aligned = lengths.data() + count + 1;
  int first = 0, end = rank;
  while (end > 0 && aligned[end - 1] == 1) --end;
  while (first < end && aligned[first] == 1) ++first;

  const Dims result = dims(shape), steps = dims(strides);
  Subscript parsed{strides_of(x),
                   byte_offset / element,
                   result.range(0, first),
                   steps.range(0, first),
                   {first, result.range(first, end)}};
  for (int i = 0; i < count; ++i) {
    parsed.shape.push_back(lengths[i]);
    parsed.strides.push_back(byte_steps[i] / element);
    parsed.selection.indices.push_back(view(*tensors[i]).reshape(parsed.selection.shape));
  }
  parsed.shape = join(parsed.shape, result.range(end, rank));
  parsed.strides = join(parsed.strides, steps.range(end, rank));
  return parsed;
}

void IndexElementwiseGet(Call& call, const Tensor& x, const Tensors& indices, Sizes shape,
                         Sizes strides, Sizes lengths, Sizes steps, int64_t offset, bool, bool,
                         Tensor* out) {
  call.see_declared_strides();  // which `strides` count in
  ops::get_item(call, view(x), subscript(x, indices, shape, strides, lengths, steps, offset),
                call.allocate(out, dims(shape)));
}

void IndexElementwiseGetGrad(Call& call, const Tensor& x, const Tensors& indices,
                             const Tensor& dout, Sizes shape, Sizes strides, Sizes lengths,
                             Sizes steps, int64_t offset, bool, bool, Tensor* dx) {
  const View incoming = view(dout);
  ops::get_item_grad(call, incoming, subscript(x, indices, shape, strides, lengths, steps, offset),
                     call.allocate(dx, shape_of(x)));
}

void IndexElementwisePut(Call& call, const Tensor& x, const Tensors& indices,
                         const phi::Scalar& value, Sizes shape, Sizes strides, Sizes lengths,
                         Sizes steps, int64_t offset, Tensor* out) {
  call.see_declared_strides();
  const View input = view(x);
  const Subscript where = subscript(x, indices, shape, strides, lengths, steps, offset);
  ops::set_item(call, input, where, scalar(value), call.allocate(out, input.shape));
}

void IndexElementwisePutWithTensor(Call& call, const Tensor& x, const Tensors& indices,
                                   const Tensor& values, Sizes shape, Sizes strides, Sizes lengths,
                                   Sizes steps, int64_t offset, Tensor* out) {
  call.see_declared_strides();
  const View input = view(x), assigned = view(values);
  const Subscript where = subscript(x, indices, shape, strides, lengths, steps, offset);
  ops::set_item(call, input, where, assigned, call.allocate(out, input.shape));
}

void IndexElementwisePutWithTensorGrad(Call& call, const Tensor& x, const Tensors& indices,
                                       const Tensor&, const Tensor& dout, Sizes shape,
                                       Sizes strides, Sizes lengths, Sizes steps, int64_t offset,
                                       Tensor* dx, Tensor* dvalues) {
  const View incoming = view(dout);
  const Subscript where = subscript(x, indices, shape, strides, lengths, steps, offset);
  ops::set_item_grad(call, incoming, where, call.allocate_if_wanted(dx),
                     call.allocate_if_wanted(dvalues));
}

void IndexElementwisePutGrad(Call& call, const Tensor& x, const Tensors& indices,
                             const Tensor& dout, Sizes shape, Sizes strides, Sizes lengths,
                             Sizes steps, int64_t offset, Tensor* dx) {
  IndexElementwisePutWithTensorGrad(call, x, indices, {}, dout, shape, strides, lengths, steps,
                                    offset, dx, nullptr);
}

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(set_value, SetValue, kAllTypes) {}
NVGPU_VIEW_KERNEL(set_value_with_tensor, SetTensorValue, kAllTypes) {}
NVGPU_VIEW_KERNEL(set_value_grad, SetValueGrad, kAllTypes) {}
NVGPU_VIEW_KERNEL(set_value_with_scalar_grad, SetValueWithScalarGrad, kAllTypes) {}
NVGPU_VIEW_KERNEL(index_elementwise_get, IndexElementwiseGet, kAllTypes) {}
NVGPU_VIEW_KERNEL(index_elementwise_get_grad, IndexElementwiseGetGrad, kAllTypes) {}
NVGPU_VIEW_KERNEL(index_elementwise_put, IndexElementwisePut, kAllTypes) {}
NVGPU_VIEW_KERNEL(index_elementwise_put_grad, IndexElementwisePutGrad, kAllTypes) {}
NVGPU_VIEW_KERNEL(index_elementwise_put_with_tensor, IndexElementwisePutWithTensor, kAllTypes) {}
NVGPU_VIEW_KERNEL(index_elementwise_put_with_tensor_grad, IndexElementwisePutWithTensorGrad,
                  kAllTypes) {}
