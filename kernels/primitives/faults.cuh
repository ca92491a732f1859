#pragma once

// A kernel that meets a bad value records it and goes on, and Python gets the error at the next
// synchronisation. An assertion would end the whole CUDA context.

#include "headers/context.h"
#include "headers/fault_record.h"
#include "kernels/device/numbers/element.cuh"

namespace nvgpu {

// True unless a fault is waiting to be raised. On the CPU the error would have come before any
// later op, so a kernel that changes lasting state, such as a weight, asks this first.
class AllClear {
 public:
  AllClear() = default;
  explicit AllClear(const Context& ctx) : flag_(ctx.faults->all_clear) {}
  __device__ explicit operator bool() const { return *flag_; }

 private:
  const bool* flag_ = nullptr;
};

class FaultRecorder {
 public:
  explicit FaultRecorder(const Context& ctx)
      : record_(ctx.faults), all_clear_(ctx.faults->all_clear), op_(ctx.op) {}

  __device__ void index(int64_t index, int64_t low, int64_t high) const {
    keep(record_, all_clear_, op_, ErrorKind::kOutOfRange, nullptr, 0, index, low, high);
  }
  __device__ void value(ErrorKind kind, const char* complaint, double value) const {
    keep(record_, all_clear_, op_, kind, complaint, value, 0, 0, 0);
  }

 private:
  // Only the first fault is kept. Its thread alone lowers the flag, which therefore cannot be left
  // down with no error to raise.
  __device__ __attribute__((noinline)) static void keep(FaultRecord* record,
                                                        volatile bool* all_clear, const char* op,
                                                        ErrorKind kind, const char* complaint,
                                                        double value, int64_t index, int64_t low,
                                                        int64_t high) {
    if (!*all_clear) return;
    if (atomicCAS(&record->state, FaultRecord::kClear, FaultRecord::kBeingWritten)) return;
    *all_clear = false;
    record->fault = {op, kind, complaint, value, index, low, high};
    __threadfence_system();
    static_cast<volatile FaultRecord*>(record)->state = FaultRecord::kRaised;
  }

  FaultRecord* record_;
  bool* all_clear_;
  const char* op_;
};

// What an op asks of its values. The bad value completes `complaint`, which must be a literal.
class ValueCheck {
 public:
  ValueCheck(const Context& ctx, const char* complaint,
             ErrorKind kind = ErrorKind::kInvalidArgument)
      : recorder_(ctx), complaint_(complaint), kind_(kind) {}

  // Returns `is_valid`, and records `value` if it is false.
  template <class A>
  __device__ bool operator()(bool is_valid, A value) const {
    if (!is_valid) recorder_.value(kind_, complaint_, static_cast<double>(value));
    return is_valid;
  }

 private:
  FaultRecorder recorder_;
  const char* complaint_;
  ErrorKind kind_;
};

}  // namespace nvgpu
