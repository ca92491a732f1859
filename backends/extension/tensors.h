#pragma once

// Follows Paddle's tensor.h.

#include "backends/extension/plugin.h"

namespace paddle {

inline bool Tensor::is_gpu() const { return phi::is_gpu_place(place()); }

#ifdef PADDLE_WITH_CUDA
// Paddle's own would not see a stream that this thread has chosen for itself.
inline gpuStream_t Tensor::stream() const {
  const int device = (is_gpu() ? place() : DefaultGPUPlace()).GetDeviceId();
  return nvgpu::extension::current_stream<gpuStream_t>(device);
}
#endif

}  // namespace paddle
