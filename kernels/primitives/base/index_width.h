#pragma once

#include <cstdint>

namespace nvgpu {

// The largest index that kernels hold in 32 unsigned bits: 2^32 - 1, unless a test has lowered it
// to reach the code for huge tensors with small ones.
int64_t narrow_index_limit();
void set_narrow_index_limit(int64_t limit);

// The same for signed offsets, and for the indices that FastDivisor divides.
inline int64_t narrow_offset_limit() { return narrow_index_limit() / 2; }

constexpr int64_t ceil_div(int64_t count, int64_t divisor) {
  return (count + divisor - 1) / divisor;
}
constexpr int64_t round_up(int64_t count, int64_t multiple) {
  return ceil_div(count, multiple) * multiple;
}

// The smallest power of two that is at least `count`, but no more than `most`.
constexpr int power_of_two_covering(int64_t count, int most) {
  int power = 1;
  while (power < count && power < most) power *= 2;
  return power;
}

constexpr int kWarpSize = 32;

// Small enough that a multiprocessor stays full while blocks start and end.
constexpr int kBlockSize = 256;

// The widest load or store that one thread can issue.
constexpr int kPackBytes = 16;

enum class RangeForm { kNoLaunch, kOneBlock, kNarrow, kWide };

// How for_range covers `count` elements.
RangeForm range_form(int64_t count);

}  // namespace nvgpu
