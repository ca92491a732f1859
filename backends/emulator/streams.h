#pragma once

// Work runs at once, so streams and events have nothing to wait for. What is emulated is that each
// belongs to one device, and may not be used once it is destroyed.

#include <cuda_runtime_api.h>

namespace nvgpu::emulator {

constexpr int kDestroyed = -1;

// The default streams are the current device's.
int device_of(cudaStream_t stream);

// What a call that takes `stream` must return instead of doing its work, or cudaSuccess.
cudaError_t failure_on(cudaStream_t stream);

}  // namespace nvgpu::emulator
