#include "headers/dims.h"

#include <algorithm>
#include <cstdlib>

#include "headers/error.h"

namespace nvgpu {

Dims Dims::filled(int size, int64_t value) {
  Dims dims;
  while (dims.size() < size) dims.push_back(value);
  return dims;
}

void Dims::push_back(int64_t value) {
  require(size_ < kCapacity, "more than ", kCapacity, " dimensions are needed");
  values_[size_++] = value;
}

void Dims::insert(int position, int64_t value) {
  push_back(value);
  std::rotate(begin() + position, end() - 1, end());
}

void Dims::erase(int position) {
  std::copy(begin() + position + 1, end(), begin() + position);
  --size_;
}

Dims Dims::with(int position, int64_t value) const {
  Dims changed = *this;
  changed[position] = value;
  return changed;
}

int64_t Dims::product() const {
  int64_t total = 1;
  for (int64_t value : *this) total *= value;
  return total;
}

bool Dims::operator==(const Dims& other) const {
  return std::equal(begin(), end(), other.begin(), other.end());
}

Dims join(const Dims& first, const Dims& second) {
  Dims joined = first;
  for (int64_t value : second) joined.push_back(value);
  return joined;
}

Dims dense_strides(const Dims& shape) {
  Dims strides = shape;
  int64_t stride = 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

Dims dense_strides_ordered_like(const Dims& shape, const Dims& model) {
  // Dimensions of size 1 and broadcast ones say nothing about the order, so they stay in place.
  Dims order, slots;
  for (int axis = 0; axis < shape.size(); ++axis) {
    order.push_back(axis);
    if (shape[axis] > 1 && model[axis] != 0) slots.push_back(axis);
  }
  Dims sorted = slots;
  std::sort(sorted.begin(), sorted.end(), [&](int64_t a, int64_t b) {
    const int64_t first = std::abs(model[a]), second = std::abs(model[b]);
    return first != second ? first > second : a < b;
  });
  for (int i = 0; i < slots.size(); ++i) order[slots[i]] = sorted[i];

  Dims strides = shape;
  int64_t stride = 1;
  for (int i = order.size() - 1; i >= 0; --i) {
    strides[order[i]] = stride;
    stride *= shape[order[i]];
  }
  return strides;
}

Dims broadcast_shapes(const Dims& a, const Dims& b) {
  Dims shape = a.size() >= b.size() ? a : b;
  const Dims& shorter = a.size() >= b.size() ? b : a;
  for (int i = 0; i < shorter.size(); ++i) {
    int64_t& size = shape[shape.size() - shorter.size() + i];
    require(size == shorter[i] || size == 1 || shorter[i] == 1, "shapes ", a, " and ", b,
            " do not broadcast");
    if (size == 1) size = shorter[i];
  }
  return shape;
}

int normalize_axis(int64_t axis, int rank) {
  const int count = std::max(rank, 1);
  require(axis >= -count && axis < count, "axis ", axis, " is outside [", -count, ", ", count, ")");
  return static_cast<int>(axis < 0 ? axis + count : axis);
}

Dims reduced_shape(const Dims& shape, const Dims& axes) {
  if (axes.empty() || shape.empty()) return Dims::filled(shape.size(), 1);
  Dims reduced = shape;
  for (int64_t axis : axes) reduced[normalize_axis(axis, shape.size())] = 1;
  return reduced;
}

}  // namespace nvgpu
