#pragma once

#include "backends/gpu/register/call.h"
#include "headers/random_stream.h"
#include "paddle/phi/core/generator.h"

namespace nvgpu {

inline RandomStream next_random_stream(Call&, phi::Generator& generator) {
  const auto [seed, offset] = generator.IncrementOffset(1);
  return {seed, offset};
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
