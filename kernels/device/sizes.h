#pragma once

// The sizes that work is dealt out in, and rounding to them.

#include <cstdint>

namespace nvgpu {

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

// More lanes would only speed up one-byte types, and each costs compile time in every op.
constexpr int kMaxLanes = 8;

constexpr int kMaxBlockSize = 1024;

}  // namespace nvgpu
