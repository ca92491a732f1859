#pragma once

// Ways to hide keys from queries with no mask of queries x keys. Each sets the problem's spans,
// in scratch memory, and none waits for the device.

#include "headers/nn/attention_kernel.h"

namespace nvgpu {

// The keys that a query sees, about the one that it is aligned with. Negative means all.
struct Band {
  int64_t before = -1, after = -1;
  // Whether the last query is aligned with the last key, and not the first with the first.
  bool at_the_end = true;
};

// One side of a batch of sequences. Both tensors are int32.
struct Lengths {
  // The running total, from 0.
  OptionalView offsets;
  // How much of each is used, if not all that `offsets` give it.
  OptionalView counts = std::nullopt;
  // Added to every count.
  int64_t extra = 0;
};

namespace ops {

void keep_band(Context& ctx, const Band& band, Attention& problem);

// Each entry of the batch is one sequence, and then padding.
void keep_padded(Context& ctx, const Lengths& queries, const Lengths& keys, const Band& band,
                 Attention& problem);

// The batch has one entry, in which the sequences follow each other at their offsets.
void keep_packed(Context& ctx, const Lengths& queries, const Lengths& keys, const Band& band,
                 Attention& problem);

// `bounds` is Paddle's startend_row_indices, after Wang and others, "FlashMask" (2024).
void keep_flashmask(Context& ctx, const View& bounds, bool causal, Attention& problem);

}  // namespace ops
}  // namespace nvgpu
