#pragma once

#include "kernels/primitives/faults.cuh"

namespace nvgpu {

// The valid values of an index or label. A kernel skips a bad one, and Python gets an IndexError.
class IndexRange {
 public:
  // [-length, length), where a negative index counts from the end.
  static IndexRange wrapping(const Context& ctx, int64_t length) { return {ctx, -length, length}; }
  // [0, length)
  static IndexRange from_zero(const Context& ctx, int64_t length) { return {ctx, 0, length}; }

  // Brings `index` into [0, length) and returns true, or records it and returns false.
  __device__ bool resolve(int64_t& index) const {
    if (index < low_ || index >= high_) {
      recorder_.index(index, low_, high_);
      return false;
    }
    if (index < 0) index += high_;
    return true;
  }

 private:
  IndexRange(const Context& ctx, int64_t low, int64_t high)
      : recorder_(ctx), low_(low), high_(high) {}

  FaultRecorder recorder_;
  int64_t low_, high_;
};

}  // namespace nvgpu
