#pragma once

// A launch takes the driver some microseconds, and a library's call tens of them. So while one
// thread runs op after op, it hands that work to a launching thread, and goes on to its next op.
//
// Whatever else touches the stream must `flush` first. The plugin's own calls of CUDA and of
// NVIDIA's libraries all do. Other code cannot, so the queue ends before any sees our memory.

#include <functional>
#include <utility>

#include "headers/context.h"

namespace nvgpu::launch_queue {

enum class Mode {
  kWhenBusy,
  kLate,  // for tests: all work is queued, and none runs before it must
};

// For the calling thread's work. It has no effect after the first call, or after `end`.
void begin(Mode mode);
void end();

// Returns once the driver has all that was queued, on any stream or on this one.
void flush();
void flush(CUstream_st* stream);

// Throws the error of queued work, once.
void raise_failure();

// While one exists, each thread launches its own work.
struct Pause {
  Pause();
  ~Pause();
  Pause(const Pause&) = delete;
};

// Whether this thread's next work on the stream of `ctx` may be given to `push`.
bool takes(const Context& ctx);
// `work` must own what it reads on the host, and must not be the first use of a kernel or a plan:
// that one may fail for want of memory, and its op then tries again.
void push(const Context& ctx, std::function<void()> work);

template <class Work>
void run_or_push(const Context& ctx, Work&& work) {
  takes(ctx) ? push(ctx, std::forward<Work>(work)) : (flush(ctx.stream), work());
}

// How many pieces of work were pushed.
int64_t count();

}  // namespace nvgpu::launch_queue
