#pragma once

// Paddle keeps one current stream for each device, in a context that all threads share, and gives
// every stream memory from one pool. Here a thread may have its own, and each stream has a pool.

namespace phi {
class CustomContext;
}

namespace nvgpu {

// From now on, memory comes from the pool of the caller's current stream. With one pool, a stream
// would get blocks that another's queued kernels still use.
void use_a_pool_per_stream(int device);

// From now on, setting the device's stream in this thread leaves the other threads alone.
void give_thread_its_own_stream(int device);

// Null unless this thread has called give_thread_its_own_stream. Paddle passes the shared context
// to kernels and copies even then.
const phi::CustomContext* own_context(int device);

}  // namespace nvgpu
