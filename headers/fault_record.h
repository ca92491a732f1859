#pragma once

#include <cstdint>

namespace nvgpu {

// Where a kernel reports a bad index. It lies in host memory that the device can write, so the
// runtime looks at it after a wait that the program makes anyway.
struct FaultRecord {
  enum State : unsigned { kClear, kBeingWritten, kRaised };
  unsigned state;
  const char* op;
  int64_t value, low, high;
};

}  // namespace nvgpu
