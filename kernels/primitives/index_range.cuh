#pragma once

#include "headers/context.h"
#include "headers/fault_record.h"
#include "kernels/device/numbers/element.cuh"

namespace nvgpu {

// The valid values of an index or label. A kernel skips a bad one and records it, and Python gets
// an IndexError at the next synchronisation; an assertion would end the whole CUDA context.
class IndexRange {
 public:
  // [-length, length), where a negative index counts from the end.
  static IndexRange wrapping(const Context& ctx, int64_t length) { return {ctx, -length, length}; }
  // [0, length)
  static IndexRange from_zero(const Context& ctx, int64_t length) { return {ctx, 0, length}; }

  // Brings `index` into [0, length) and returns true, or records it and returns false.
  __device__ bool resolve(int64_t& index) const {
    if (index < low_ || index >= high_) {
      record(fault_, op_, index, low_, high_);
      return false;
    }
    if (index < 0) index += high_;
    return true;
  }

 private:
  IndexRange(const Context& ctx, int64_t low, int64_t high)
      : fault_(ctx.faults), op_(ctx.op), low_(low), high_(high) {}

  // Only the first fault is kept.
  __device__ __attribute__((noinline)) static void record(FaultRecord* fault, const char* op,
                                                          int64_t value, int64_t low,
                                                          int64_t high) {
    volatile FaultRecord* const shared = fault;
    if (shared->state != FaultRecord::kClear) return;
    if (atomicCAS(&fault->state, FaultRecord::kClear, FaultRecord::kBeingWritten)) return;
    shared->op = op;
    shared->value = value;
    shared->low = low;
    shared->high = high;
    __threadfence_system();
    shared->state = FaultRecord::kRaised;
  }

  FaultRecord* fault_;
  const char* op_;
  int64_t low_, high_;
};

}  // namespace nvgpu
