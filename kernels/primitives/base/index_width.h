#pragma once

#include <cstdint>

namespace nvgpu {

// The largest index that kernels hold in 32 unsigned bits: 2^32 - 1, unless a test has lowered it
// to reach the code for huge tensors with small ones.
int64_t narrow_index_limit();
void set_narrow_index_limit(int64_t limit);

// The same for signed offsets, and for the indices that FastDivisor divides.
inline int64_t narrow_offset_limit() { return narrow_index_limit() / 2; }

enum class RangeForm { kNoLaunch, kOneBlock, kNarrow, kWide };

// How for_range covers `count` elements.
RangeForm range_form(int64_t count);

}  // namespace nvgpu
