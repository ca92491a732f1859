#pragma once

#include <cuda_runtime_api.h>

namespace nvgpu {

[[noreturn]] void throw_cuda_error(cudaError_t status, const char* action);

// `action` completes "CUDA could not ...".
inline void check_cuda(cudaError_t status, const char* action) {
  // Paddle frees its memory and streams at exit, possibly after CUDA has shut down.
  if (status != cudaSuccess && status != cudaErrorCudartUnloading) throw_cuda_error(status, action);
}

}  // namespace nvgpu
