#include "headers/view.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "headers/error.h"

namespace nvgpu {
namespace {

View advanced(View view, int64_t elements) {
  if (view.data) view.data = view.as<char>() + elements * size_of(view.dtype);
  return view;
}

// The first byte, and one past the last.
std::pair<intptr_t, intptr_t> address_range(const View& view) {
  const int64_t size = size_of(view.dtype);
  intptr_t first = reinterpret_cast<intptr_t>(view.data), last = first + size;
  for (int axis = 0; axis < view.rank(); ++axis) {
    const int64_t reach = (view.shape[axis] - 1) * view.strides[axis] * size;
    (reach < 0 ? first : last) += reach;
  }
  return {first, last};
}

}  // namespace

bool View::is_dense() const {
  int64_t expected = 1;
  for (int axis = rank() - 1; axis >= 0; --axis) {
    if (shape[axis] != 1 && strides[axis] != expected) return empty();
    expected *= shape[axis];
  }
  return true;
}

View View::broadcast_to(const Dims& target) const {
  if (shape == target) return *this;
  const int added = target.size() - rank();
  require(added >= 0, "shape ", shape, " does not broadcast to ", target);
  View view{data, dtype, target, Dims::filled(target.size(), 0)};
  for (int axis = 0; axis < rank(); ++axis) {
    if (shape[axis] == target[added + axis]) {
      view.strides[added + axis] = strides[axis];
    } else {
      require(shape[axis] == 1, "shape ", shape, " does not broadcast to ", target);
    }
  }
  return view;
}

View View::slice(int axis, int64_t start, int64_t length, int64_t step) const {
  const int64_t last = start + (length - 1) * step;
  require(length == 0 ||
              (length > 0 && std::min(start, last) >= 0 && std::max(start, last) < shape[axis]),
          length, " elements from ", start, " in steps of ", step, " do not fit in axis ", axis,
          " of shape ", shape);
  View view = advanced(*this, length == 0 ? 0 : start * strides[axis]);
  view.shape[axis] = length;
  view.strides[axis] *= step;
  return view;
}

View View::select(int axis, int64_t position) const {
  View view = slice(axis, position, 1);
  view.shape.erase(axis);
  view.strides.erase(axis);
  return view;
}

View View::flip(int axis) const { return slice(axis, shape[axis] - 1, shape[axis], -1); }

View View::permute(const Dims& order) const {
  View view = *this;
  for (int axis = 0; axis < rank(); ++axis) {
    view.shape[axis] = shape[order[axis]];
    view.strides[axis] = strides[order[axis]];
  }
  return view;
}

View View::transpose(int first_axis, int second_axis) const {
  View view = *this;
  std::swap(view.shape[first_axis], view.shape[second_axis]);
  std::swap(view.strides[first_axis], view.strides[second_axis]);
  return view;
}

View View::move_axis(int from, int to) const {
  View view = *this;
  view.shape.erase(from);
  view.strides.erase(from);
  view.shape.insert(to, shape[from]);
  view.strides.insert(to, strides[from]);
  return view;
}

View View::unsqueeze(int axis) const {
  View view = *this;
  view.shape.insert(axis, 1);
  view.strides.insert(axis, 0);
  return view;
}

View View::diagonal(int64_t offset, int first_axis, int second_axis) const {
  const int64_t row = std::max<int64_t>(-offset, 0), column = std::max<int64_t>(offset, 0);
  const int64_t length =
      std::max<int64_t>(std::min(shape[first_axis] - row, shape[second_axis] - column), 0);
  View view = slice(first_axis, row, length).slice(second_axis, column, length);
  for (int axis : {std::max(first_axis, second_axis), std::min(first_axis, second_axis)}) {
    view.shape.erase(axis);
    view.strides.erase(axis);
  }
  view.shape.push_back(length);
  view.strides.push_back(strides[first_axis] + strides[second_axis]);
  return view;
}

View View::without_broadcast() const {
  View view = *this;
  for (int axis = 0; axis < rank(); ++axis) {
    if (strides[axis] == 0) view.shape[axis] = std::min<int64_t>(shape[axis], 1);
  }
  return view;
}

std::optional<View> View::try_reshape(const Dims& target) const {
  require(target.product() == numel(), "shape ", shape, " cannot become ", target);
  View view = dense(data, dtype, target);
  if (is_dense()) return view;

  // From the innermost outwards, deal each evenly spaced run out to the new dimensions.
  int64_t run = 1, stride = 1;
  int source = rank() - 1;
  for (int axis = target.size() - 1; axis >= 0; --axis) {
    for (; run % target[axis] != 0; --source) {
      if (shape[source] == 1) continue;
      if (run == 1) stride = strides[source];
      if (strides[source] != run * stride) return std::nullopt;
      run *= shape[source];
    }
    view.strides[axis] = stride;
    stride *= target[axis];
    run /= target[axis];
  }
  return view;
}

View View::reshape(const Dims& target) const {
  const std::optional<View> view = try_reshape(target);
  require(view.has_value(), "shape ", shape, " with strides ", strides, " cannot be viewed as ",
          target);
  return *view;
}

View View::bit_cast(DType target) const {
  require(size_of(target) == size_of(dtype), dtype, " and ", target, " differ in size");
  return {data, target, shape, strides};
}

View View::real() const {
  if (!is_complex(dtype)) return *this;
  View view{data, real_dtype(dtype), shape, strides};
  for (int64_t& stride : view.strides) stride *= 2;
  return view;
}

View View::imag() const {
  require(is_complex(dtype), dtype, " has no imaginary part");
  return advanced(real(), 1);
}

size_t dense_bytes(DType dtype, const Dims& shape) {
  double bytes = size_of(dtype);
  for (const int64_t size : shape) bytes *= size;
  if (bytes >= 0x1p62) {
    fail(ErrorKind::kOutOfMemory, "a ", dtype, " tensor of shape ", shape, " needs ", bytes,
         " bytes");
  }
  return shape.product() * size_of(dtype);
}

bool may_overlap(const View& a, const View& b) {
  if (a.empty() || b.empty()) return false;
  const auto [a_first, a_last] = address_range(a);
  const auto [b_first, b_last] = address_range(b);
  return a_first < b_last && b_first < a_last;
}

bool same_elements(const View& a, const View& b) {
  if (a.data != b.data || size_of(a.dtype) != size_of(b.dtype) || a.shape != b.shape) return false;
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (a.shape[axis] > 1 && a.strides[axis] != b.strides[axis]) return false;
  }
  return true;
}

}  // namespace nvgpu
