#pragma once

// Lets each replay draw the random numbers that its ops would have drawn one by one. The kernels
// count their streams from a seed and an offset in device memory, which a replay first sets.

#include "backends/gpu/register/call.h"
#include "headers/random_stream.h"
#include "paddle/phi/core/generator.h"

namespace nvgpu {

struct DrawnStreams {
  void draw_again(Call& call) const;

  Tensor base;
  uint64_t count = 0;
};

class RecordedDraws {
 public:
  // Takes this thread's draws. It must be made before the recording, which would keep its upload.
  explicit RecordedDraws(Call& call);
  ~RecordedDraws();
  RecordedDraws(const RecordedDraws&) = delete;

  // The stream that a kernel should use in place of one that `generator` has just given.
  static RandomStream repeatable(const phi::Generator& generator, const RandomStream& drawn);

  const DrawnStreams& drawn() const { return drawn_; }

 private:
  const phi::Generator* const generator_;
  RandomStream first_;
  DrawnStreams drawn_;
};

}  // namespace nvgpu
