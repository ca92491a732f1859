#pragma once

#include <cstdint>

#include "headers/error.h"

namespace nvgpu {

// Where a kernel reports a value that its op does not allow. It lies in host memory that the device
// can write, so the runtime looks at it after a wait that the program makes anyway.
struct FaultRecord {
  struct Fault {
    const char* op;
    ErrorKind kind;
    // The message, which `value` completes. If it is null, `index` is outside [low, high).
    const char* complaint;
    double value;
    int64_t index, low, high;
  };
  enum State : unsigned { kClear, kBeingWritten, kRaised };

  unsigned state;
  Fault fault;
  // In device memory, where every block can afford to read it. It is false from a fault until the
  // error has been raised, and kernels then leave weights and other lasting state alone.
  bool* all_clear;
};

}  // namespace nvgpu
