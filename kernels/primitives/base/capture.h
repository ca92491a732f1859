#pragma once

// While a CUDA graph is captured, work on its stream is recorded and not run. Kernels need not
// know; what passes between the host and the device does.

#include <atomic>
#include <vector>

#include "headers/context.h"
#include "headers/random_stream.h"

namespace nvgpu {

// The data that one graph's replays read.
class Capture {
 public:
  // Returns a generator's seed and offset, and advances it by `count` streams.
  using Draw = RandomStream (*)(void* generator, uint64_t count);

  // Paddle captures one graph at a time. It lasts until `end`.
  explicit Capture(CUstream_st* stream);
  ~Capture();
  void end();

  // Null unless `stream` is being captured.
  static Capture* of(CUstream_st* stream) {
    return stream && stream == captured_stream_.load() ? current_ : nullptr;
  }
  static bool is_under_way_in_this_thread() { return in_this_thread_; }
  static CUstream_st* captured_stream() { return captured_stream_; }

  // A copy of host data as it is now, in device memory that lasts as long as the graph.
  void* keep(const void* source, size_t size);

  // A stream that in each replay is the one that `generator` would give an op run by itself.
  RandomStream next_random_stream(void* generator, Draw draw);
  void advance_generators(CUstream_st* stream) const;

 private:
  struct Generator {
    void* identity;
    Draw draw;
    uint64_t* base;
    uint64_t streams;
  };

  static inline std::atomic<CUstream_st*> captured_stream_{nullptr};
  static inline Capture* current_ = nullptr;
  static inline thread_local bool in_this_thread_ = false;
  std::vector<void*> kept_;
  std::vector<Generator> generators_;
};

// For work that no graph can repeat. Spoils a recording, and throws during a capture, which it
// leaves intact. `why` completes "... because".
void refuse_capture(CUstream_st* stream, const char* why);

}  // namespace nvgpu
