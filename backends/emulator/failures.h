#pragma once

// Makes runtime calls fail: when a test asks, and in a forked process, as they do on a GPU.

#include <cuda_runtime_api.h>

namespace nvgpu::emulator {

// What the call being made must return instead of doing its work, or cudaSuccess.
cudaError_t planned_failure();

}  // namespace nvgpu::emulator
