#pragma once

// One step of serving: new keys and values join a cache, and their queries attend to it. Nothing
// here waits for the device. `qkv` is [tokens, query heads + 2 key heads, width], and is turned in
// place; `out` is dense.

#include "headers/nn/rotary_kernel.h"

namespace nvgpu {

// One token for each sequence.
struct FlatCache {
  // [2, batch, key heads, room, width]. A head's keys lie as [width / pack, room, pack], where a
  // pack has 16 bytes.
  View keys_and_values;
  // int32 [batch]: how many tokens each has so far. A negative one has ended.
  View lengths;
};

// Each sequence brings its whole prompt, or one later token, or none.
struct PagedCache {
  View keys, values;  // [pages, key heads, a page's length, width]
  View pages;         // int32 [batch, pages of a sequence]
  // int32: each prompt's length, the tokens cached so far, and where each sequence's tokens start.
  View prompt_lengths, cached_lengths, offsets;
  // If the host knows that there are none, their kernels are not launched.
  bool may_have_prompts, may_have_later_tokens;
};

namespace ops {

// `mask` is [batch, heads or 1, 1, keys], and is added to the scores of a cached sequence.
void attend_to_cache(Context& ctx, const View& qkv, const FlatCache& cache,
                     const OptionalView& mask, const View& out);
void attend_to_pages(Context& ctx, const View& qkv, const PagedCache& cache,
                     const std::optional<Rotation>& rotation, const OptionalView& mask,
                     const View& out);

}  // namespace ops
}  // namespace nvgpu
