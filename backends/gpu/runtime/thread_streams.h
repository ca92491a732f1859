#pragma once

// Paddle keeps one current stream for each device, in a context that all threads share. Here a
// thread may have its own.

#include <memory>
#include <vector>

struct CUstream_st;

namespace phi {
class CustomContext;
namespace stream {
class Stream;
}
}  // namespace phi

namespace nvgpu {

// Makes all memory come from the pool of the caller's current stream, since another's blocks may
// still be in use by its queued kernels. Call it with the GIL held: before the first change of
// stream, and after each, which undoes it.
void use_a_pool_per_stream(int device);

// From now on, setting the device's stream in this thread leaves the other threads alone.
void give_thread_its_own_stream(int device);
bool any_thread_has_its_own_stream(int device);  // or once had

// Where the calling thread's ops on this device are queued.
CUstream_st* current_stream(int device);
// The same for the main thread, and for all that have no stream of their own.
CUstream_st* shared_stream(int device);

// Those that were some thread's current one at a call of use_a_pool_per_stream.
std::vector<std::shared_ptr<phi::stream::Stream>> streams_that_take_ops();

// What is queued on `later` from now on runs after the ops that any thread has queued on the
// device. A stream that takes ops itself is left alone.
void order_after_ops(int device, CUstream_st* later);

// Null unless this thread has called give_thread_its_own_stream. Paddle passes the shared context
// to kernels and copies even then.
const phi::CustomContext* own_context(int device);

}  // namespace nvgpu
