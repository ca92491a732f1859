#pragma once

#include "backends/gpu/register/call.h"
#include "backends/gpu/runtime/recorded_draws.h"
#include "headers/random_stream.h"
#include "kernels/primitives/base/capture.h"
#include "paddle/phi/core/generator.h"

namespace nvgpu {

inline RandomStream next_random_stream(Call& call, phi::Generator& generator) {
  const Capture::Draw draw = [](void* source, uint64_t count) {
    const auto [seed, offset] = static_cast<phi::Generator*>(source)->IncrementOffset(count);
    return RandomStream{seed, offset};
  };
  Capture* const capture = Capture::of(call.stream);
  if (capture) return capture->next_random_stream(&generator, draw);
  return RecordedDraws::repeatable(generator, draw(&generator, 1));
}

// The device generator's next stream, which paddle.seed and set_rng_state replay.
inline RandomStream next_random_stream(Call& call) {
  return next_random_stream(call, *call.paddle().GetGenerator());
}

// For an op with a seed of its own, where 0 means none. The generator is otherwise left alone.
inline RandomStream random_stream(Call& call, int64_t seed) {
  return seed == 0 ? next_random_stream(call) : RandomStream{static_cast<uint64_t>(seed)};
}

}  // namespace nvgpu
