#pragma once

#include <cstddef>
#include <optional>

#include "headers/dims.h"
#include "headers/dtype.h"

namespace nvgpu {

// A tensor in device memory. It owns nothing, and none of its methods moves data.
// Strides count elements, and may be zero (a broadcast) or negative (a flip).
struct View {
  void* data = nullptr;
  DType dtype = DType::kFloat32;
  Dims shape;
  Dims strides;

  static View dense(void* data, DType dtype, const Dims& shape) {
    return {data, dtype, shape, dense_strides(shape)};
  }

  int rank() const { return shape.size(); }
  int64_t numel() const { return shape.product(); }
  bool empty() const { return numel() == 0; }
  bool is_dense() const;
  bool is_aligned_to(size_t bytes) const { return reinterpret_cast<uintptr_t>(data) % bytes == 0; }

  template <class T>
  T* as() const {
    return static_cast<T*>(data);
  }

  // Axes must already be in [0, rank): see normalize_axis.
  View broadcast_to(const Dims& target) const;
  View slice(int axis, int64_t start, int64_t length, int64_t step = 1) const;
  View select(int axis, int64_t position) const;
  View flip(int axis) const;
  View permute(const Dims& order) const;
  View transpose(int first_axis, int second_axis) const;
  View move_axis(int from, int to) const;
  View unsqueeze(int axis) const;
  View at_least_1d() const { return rank() == 0 ? unsqueeze(0) : *this; }

  // Drops both axes and appends their diagonal; a positive offset lies above the main one.
  View diagonal(int64_t offset, int first_axis, int second_axis) const;

  // Shrinks each broadcast dimension to 1, leaving every stored element once.
  View without_broadcast() const;

  // Splitting dimensions and adding or dropping 1s always works. Merging needs dense strides.
  std::optional<View> try_reshape(const Dims& target) const;
  View reshape(const Dims& target) const;
  View flatten() const { return reshape({numel()}); }

  // The same bits as another type of the same size.
  View bit_cast(DType target) const;
  View real() const;
  View imag() const;
};

// An input that the caller may leave out, or an output that nobody needs.
using OptionalView = std::optional<View>;

// Throws for a size that would wrap around, and so get a block that kernels write past.
size_t dense_bytes(DType dtype, const Dims& shape);

// True if the two address ranges meet, which is so whenever an element is shared.
bool may_overlap(const View& a, const View& b);

// True if both name the same elements in the same order.
bool same_elements(const View& a, const View& b);

}  // namespace nvgpu
