#pragma once

// Ordering work across streams, be they Paddle's or another library's. None of these makes the
// host wait, except that the last two do on a driver that is older than CUDA 12.5.

#include <cuda_runtime_api.h>

namespace nvgpu {

int device_of_stream(cudaStream_t stream);

// What is queued on `later` from now on runs after what has been queued on `earlier`, which
// must be a stream of `device`.
void order_streams(int device, cudaStream_t earlier, cudaStream_t later);

// The same for all of the device's streams, which then run after `earlier`.
void order_all_streams_after(int device, cudaStream_t earlier);

// The same between all of the device's streams, for when the other library's is unknown.
void order_all_streams(int device);

}  // namespace nvgpu
