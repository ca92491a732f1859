#pragma once

// What the GPU did and when, as CUPTI records it. Times are nanoseconds of the real-time clock.

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace nvgpu::cupti {

// A call of CUDA's API on the host.
struct HostCall {
  std::string name;
  uint64_t start, end;
  uint32_t process, thread, callback;
  uint32_t correlation;  // shared with the work that it queued
};

struct DeviceWork {
  enum class Kind { kKernel, kCopy, kFill };

  Kind kind;
  std::string name;
  uint64_t start, end;
  uint32_t device, context, stream, correlation;
  uint64_t bytes = 0;  // copied or filled
  uint32_t value = 0;  // of a fill
  std::array<int, 3> grid{}, block{};
  int registers = 0, static_shared_bytes = 0, dynamic_shared_bytes = 0;
};

struct Trace {
  std::vector<HostCall> calls;  // those that queued work, waited or allocated
  std::vector<DeviceWork> work;
};

// Throws if CUPTI is missing or another profiler has it.
void start();
// Work that has not finished is left out.
Trace stop();

}  // namespace nvgpu::cupti
