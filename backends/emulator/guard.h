#pragma once

// On a GPU, the host crashes if it touches device memory. Tests can ask for the same here, if the
// processor has memory protection keys, which open and close pages without a system call.

#include <cstddef>

namespace nvgpu::emulator {

bool is_guarding();

// Whole pages that only a DeviceAccess may touch. Null if there are none left.
void* allocate_guarded(size_t size);
void free_guarded(void* memory, size_t size);

// Lets this thread act as the device for one scope.
class DeviceAccess {
 public:
  DeviceAccess();
  ~DeviceAccess();
  DeviceAccess(const DeviceAccess&) = delete;
  DeviceAccess& operator=(const DeviceAccess&) = delete;
};

}  // namespace nvgpu::emulator
