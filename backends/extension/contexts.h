#pragma once

// Follows Paddle's gpu_context.h. Extensions cast the context of a place to this class, to ask for
// its stream.

#include "backends/extension/plugin.h"

#ifdef PADDLE_WITH_CUDA
inline phi::gpuStream_t phi::GPUContext::stream() const {
  const DeviceContext* volatile base = this;  // its class is really another
  return nvgpu::extension::current_stream<gpuStream_t>(base->GetPlace().GetDeviceId());
}
#endif
