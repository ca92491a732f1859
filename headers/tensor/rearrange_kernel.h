#pragma once

// Ops that put every element somewhere else. The gradient of each is the opposite move.

#include "headers/context.h"

namespace nvgpu::ops {

void flip(Context& ctx, const View& x, const Dims& axes, const View& out);

// Rolls every axis by its shift, which may have any sign and size.
void roll(Context& ctx, const View& x, const Dims& shifts, const View& out);

// The rest take views of shape [batch, channels, height, width], whatever their order in memory.

// Spreads each factor^2 channels over a square of pixels, and back.
void pixel_shuffle(Context& ctx, const View& x, int64_t factor, const View& out);
void pixel_unshuffle(Context& ctx, const View& x, int64_t factor, const View& out);

// Deals the channels of `groups` groups out in turn.
void channel_shuffle(Context& ctx, const View& x, int64_t groups, const View& out);

// The batch holds clips of `frames` frames. A share of the channels moves `direction` (1 or -1)
// frames on, as large a share moves the other way, and zeros fill the ends.
void temporal_shift(Context& ctx, const View& x, int64_t frames, float share, int direction,
                    const View& out);

}  // namespace nvgpu::ops
