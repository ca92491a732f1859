#include "backends/gpu/register/moved_axis.h"

#include <array>

namespace nvgpu {

MovedAxis::MovedAxis(DType dtype, const Dims& shape, int axis) : dtype_(dtype) {
  sizes_[kBefore] = shape.range(0, axis).product();
  sizes_[kMoved] = shape[axis];
  sizes_[kAfter] = shape.range(axis + 1, shape.size()).product();
}

int MovedAxis::of(const View& view) {
  bool is_last = true;
  for (int axis = view.rank() - 1; axis >= 0; --axis) {
    if (view.shape[axis] == 1) continue;
    if (view.strides[axis] == 1) return is_last ? -1 : axis;
    is_last = false;
  }
  return -1;
}

View MovedAxis::whole(void* start) const {
  return View::dense(start, dtype_, {sizes_[kBefore], sizes_[kAfter], sizes_[kMoved]})
      .transpose(1, 2);
}

// A declared offset is a number of three digits, one for each part. While no digit overflows, each
// step along an axis adds the same digits, and so the same distance in memory.
OptionalView MovedAxis::find(void* start, const View& declared) const {
  const int64_t element = size_of(dtype_), bytes = declared.as<char>() - static_cast<char*>(start);
  if (declared.empty()) return declared;
  if (size_of(declared.dtype) != element || bytes < 0 || bytes % element != 0) return std::nullopt;

  using Digits = std::array<int64_t, kParts>;
  const int64_t moved = sizes_[kMoved], after = sizes_[kAfter];
  const auto digits_of = [&](int64_t offset) {
    const int64_t rows = offset / after;
    return Digits{rows / moved, rows % moved, offset % after};
  };
  const auto distance = [&](const Digits& digits) {
    return (digits[kBefore] * after + digits[kAfter]) * moved + digits[kMoved];
  };

  const Digits first = digits_of(bytes / element);
  Digits least = first, greatest = first;
  View stored = declared;
  stored.data = static_cast<char*>(start) + distance(first) * element;
  for (int axis = 0; axis < declared.rank(); ++axis) {
    const Digits step = digits_of(declared.strides[axis]);
    stored.strides[axis] = distance(step);
    for (int part = 0; part < kParts; ++part) {
      (step[part] < 0 ? least : greatest)[part] += step[part] * (declared.shape[axis] - 1);
    }
  }
  for (int part = 0; part < kParts; ++part) {
    if (least[part] < 0 || greatest[part] >= sizes_[part]) return std::nullopt;
  }
  return stored;
}

}  // namespace nvgpu
