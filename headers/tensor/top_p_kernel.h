#pragma once

#include "headers/context.h"
#include "headers/random_stream.h"

namespace nvgpu {

// The tensors have one entry for each row.
struct Nucleus {
  View p;
  // Whether the token that crosses p keeps all of its probability.
  bool keeps_whole_tokens;
  // A token below it gives way to the least one above it.
  OptionalView threshold;
  // int64. They stand for the op's stream.
  OptionalView seeds;
};

// [rows, count]
struct Tokens {
  View probabilities, ids;
};

namespace ops {

// Draws one token from each row of probabilities, and also gives the likeliest.
void top_p_sampling(Context& ctx, RandomStream random, const View& x, const Nucleus& nucleus,
                    const Tokens& drawn, const std::optional<Tokens>& best);

}  // namespace ops
}  // namespace nvgpu
