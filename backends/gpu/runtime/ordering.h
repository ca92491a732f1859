#pragma once

// Ordering Paddle's work against that of other libraries. Neither function makes the host wait.

#include <cuda_runtime_api.h>

namespace nvgpu {

// What is queued on `later` from now on runs after what has been queued on `earlier`.
void order_streams(int device, cudaStream_t earlier, cudaStream_t later);

// The same between all of the device's streams, for when the other library's is unknown.
void order_all_streams(int device);

}  // namespace nvgpu
