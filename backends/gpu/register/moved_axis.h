#pragma once

#include "headers/view.h"

namespace nvgpu {

// The order of a dense tensor whose memory lies as if one of its axes were the last. Channels-last
// moves axis 1.
class MovedAxis {
 public:
  MovedAxis(DType dtype, const Dims& shape, int axis);

  // The axis along which neighbours in memory lie, or -1 if that is the last or there is none.
  static int of(const View& view);

  int64_t count() const { return sizes_[kBefore] * sizes_[kMoved] * sizes_[kAfter]; }
  bool is_dense() const { return count() == 0 || sizes_[kMoved] == 1 || sizes_[kAfter] == 1; }

  // All the elements of the memory at `start`, in their declared order.
  View whole(void* start) const;

  // `declared` is a view of that memory, were it dense. Returns where its elements really lie, or
  // nothing if strides cannot say.
  OptionalView find(void* start, const View& declared) const;

 private:
  enum Part { kBefore, kMoved, kAfter, kParts };

  DType dtype_;
  int64_t sizes_[kParts];
};

}  // namespace nvgpu
