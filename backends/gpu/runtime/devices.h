#pragma once

#include <cuda_runtime_api.h>

namespace nvgpu {

constexpr const char* kDeviceType = "nvgpu";

int device_count();
int current_device();

// Each throws if there is no such device.
const cudaDeviceProp& device_properties(int device);
void select_device(int device);

// Makes a device current for one scope.
class DeviceScope {
 public:
  explicit DeviceScope(int device);
  ~DeviceScope();
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;

 private:
  int previous_;
};

}  // namespace nvgpu
