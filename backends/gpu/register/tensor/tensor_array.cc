// sources: ignore, since these only arrange calls of the copy, concat and add kernels.
//
// In a static graph, a Python list that a loop or a branch changes is an array of tensors. One that
// was never written has no memory, and in a gradient it stands for zeros. Paddle takes an array's
// length on the host, without moving it.

#include "paddle/phi/core/tensor_array.h"

#include <algorithm>

#include "backends/gpu/register/kernel.h"
#include "headers/math/arithmetic_kernel.h"
#include "headers/tensor/concat_kernel.h"
#include "headers/tensor/copy_kernel.h"
#include "paddle/phi/kernels/add_n_kernel.h"
#include "paddle/phi/kernels/array_grad_kernel.h"
#include "paddle/phi/kernels/array_kernel.h"
#include "paddle/phi/kernels/assign_kernel.h"
#include "paddle/phi/kernels/slice_kernel.h"

namespace nvgpu {

// No other kernel takes a list of arrays.
template <>
decltype(auto) GraphArguments::next<const std::vector<const phi::TensorArray*>&>() {
  const auto [first, end] = packed_.InputRangeAt(inputs_++);
  return packed_.InputsBetween<phi::TensorArray>(first, end);
}

namespace {

using Array = phi::TensorArray;

// Paddle does not move the elements of an array, and small ones may have been made on the host.
View element_view(Call& call, const Tensor& element) {
  if (!element.initialized() || element.place().GetType() != phi::AllocationType::CPU) {
    return view(element);
  }
  const DType dtype = dtype_of(element.dtype());
  return View::dense(call.upload(element.data(), element.numel() * size_of(dtype)), dtype,
                     shape_of(element));
}

void copy_element(Call& call, const Tensor& source, Tensor* target) {
  if (!source.has_allocation()) return;
  const View values = element_view(call, source);
  ops::assign(call, values, call.allocate(target, values.shape, values.dtype));
}

// A negative index counts from the end.
int64_t position_in(const Array& array, int64_t index) {
  const int64_t size = array.size();
  if (index < -size || index >= size) {
    fail(ErrorKind::kOutOfRange, "index ", index, " is outside a list of ", size, " tensors");
  }
  return index < 0 ? index + size : index;
}

void CreateArray(Call&, phi::DataType, Array*) {}

void CreateArrayLike(Call& call, const Array& model, float value, Array* out) {
  out->resize(model.size());
  for (size_t i = 0; i < model.size(); ++i) {
    if (!model[i].has_allocation()) continue;
    ops::full(call, value,
              call.allocate(&out->at(i), shape_of(model[i]), dtype_of(model[i].dtype())));
  }
}

void ArrayRead(Call& call, const Array& array, const phi::Scalar& index, Tensor* out) {
  copy_element(call, array[position_in(array, index.to<int64_t>())], out);
}

void ArrayWrite(Call& call, const Array&, const Tensor& x, const phi::Scalar& given, Array* out) {
  const int64_t index = given.to<int64_t>();
  if (index >= static_cast<int64_t>(out->size())) out->resize(index + 1);
  copy_element(call, x, &out->at(position_in(*out, index)));
}

void ArrayPop(Call& call, const Array& array, int index, Array* rest, Tensor* out) {
  const int64_t position = position_in(array, index);
  copy_element(call, array[position], out);
  rest->pop(position);
}

void copy_elements(Call& call, const Array& array, int64_t first, int64_t count, Array* out) {
  out->resize(count);
  for (int64_t i = 0; i < count; ++i) copy_element(call, array[first + i], &out->at(i));
}

void AssignArray(Call& call, const Array& array, Array* out) {
  copy_elements(call, array, 0, array.size(), out);
}

void SliceArray(Call& call, const Array& array, const phi::IntArray& starts,
                const phi::IntArray& ends, Array* out) {
  const int64_t size = array.size();
  const auto bound = [&](int64_t i) { return std::clamp<int64_t>(i < 0 ? i + size : i, 0, size); };
  // Paddle writes the last element's slice as -1:0.
  const int64_t first = bound(starts[0]), end = starts[0] == -1 && !ends[0] ? size : bound(ends[0]);
  copy_elements(call, array, first, std::max<int64_t>(end - first, 0), out);
}

void SliceArrayDense(Call& call, const Array& array, const phi::IntArray& starts, Tensor* out) {
  copy_element(call, array[position_in(array, starts[0])], out);
}

void AddNArray(Call& call, const std::vector<const Array*>& arrays, Array* out) {
  size_t size = 0;
  for (const Array* array : arrays) size = std::max(size, array->size());
  out->resize(size);
  for (size_t i = 0; i < size; ++i) {
    std::vector<View> terms;
    for (const Array* array : arrays) {
      if (i >= array->size() || !array->at(i).has_allocation()) continue;
      terms.push_back(element_view(call, array->at(i)));
    }
    if (terms.empty()) continue;
    ops::add_n(call, terms, call.allocate(&out->at(i), terms[0].shape, terms[0].dtype));
  }
}

// `lengths` gets each element's size along the axis.
void ArrayToTensor(Call& call, const Array& array, int given_axis, bool stacks, Tensor* out,
                   Tensor* lengths) {
  require(!array.empty(), "there is nothing to join");
  const int rank = array[0].dims().size(), axis = normalize_axis(given_axis, rank + stacks);
  require(rank + stacks > 0, "0-d tensors cannot be joined");
  std::vector<View> pieces;
  std::vector<int32_t> sizes;
  int64_t total = 0;
  for (const Tensor& element : array) {
    const View given = element_view(call, element);
    require(given.rank() == rank, "shapes ", shape_of(array[0]), " and ", given.shape,
            " cannot be joined");
    const View& piece = pieces.emplace_back(stacks ? given.unsqueeze(axis) : given);
    require(piece.dtype == pieces[0].dtype &&
                piece.shape.with(axis, 0) == pieces[0].shape.with(axis, 0),
            pieces[0].dtype, " of shape ", shape_of(array[0]), " and ", given.dtype, " of shape ",
            given.shape, " cannot be joined along axis ", axis);
    sizes.push_back(axis < rank ? given.shape[axis] : 1);
    total += piece.shape[axis];
  }
  ops::concat(call, pieces, axis,
              call.allocate(out, pieces[0].shape.with(axis, total), pieces[0].dtype));
  if (!lengths) return;
  const View target = call.allocate(lengths, {static_cast<int64_t>(sizes.size())}, DType::kInt32);
  void* const uploaded = call.upload(sizes.data(), sizes.size() * sizeof(int32_t));
  ops::assign(call, View::dense(uploaded, target.dtype, target.shape), target);
}

// The gradient of the above.
void TensorToArray(Call& call, const Array& model, const Tensor& dout, int given_axis, bool stacks,
                   Array* out) {
  const View whole = view(dout);
  const int axis = normalize_axis(given_axis, whole.rank());
  std::vector<View> pieces;
  out->resize(model.size());
  for (size_t i = 0; i < model.size(); ++i) {
    const View piece = call.allocate(&out->at(i), shape_of(model[i]), whole.dtype);
    pieces.push_back(stacks ? piece.unsqueeze(axis) : piece);
  }
  ops::split(call, whole, axis, pieces);
}

}  // namespace
}  // namespace nvgpu

NVGPU_KERNEL(create_array, CreateArray, kAllTypes) {}
NVGPU_KERNEL(create_array_like, CreateArrayLike, kAllTypes) {}
NVGPU_KERNEL(array_read, ArrayRead, kAllTypes) {}
NVGPU_KERNEL(array_write, ArrayWrite, kAllTypes) {}
NVGPU_KERNEL(array_pop, ArrayPop, kAllTypes) {}
NVGPU_KERNEL(assign_array, AssignArray, kAllTypes) {}
NVGPU_KERNEL(slice_array, SliceArray, kAllTypes) {}
NVGPU_KERNEL(slice_array_dense, SliceArrayDense, kAllTypes) {}
NVGPU_KERNEL(add_n_array, AddNArray, kFloats, kComplexes, kIndices) {}
NVGPU_KERNEL(array_to_tensor, ArrayToTensor, kAllTypes) {
  kernel->OutputAt(1).SetDataType(phi::DataType::INT32);
}
NVGPU_KERNEL(tensor_to_array, TensorToArray, kAllTypes) {}
