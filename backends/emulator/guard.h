#pragma once

// On a GPU, the host crashes if it touches device memory. Tests can ask for the same here. Memory
// protection keys open and close pages without a system call; where the processor has none, or with
// NVGPU_EMULATE_NO_KEYS=1, pages are opened as a kernel reaches them.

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

 private:
  bool opens_pages_;
};

}  // namespace nvgpu::emulator
