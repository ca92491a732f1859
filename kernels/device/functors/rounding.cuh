#pragma once

#include "kernels/device/numbers/math.cuh"

namespace nvgpu {

struct ToWhole {
  enum Direction { kDown, kUp, kTowardsZero, kNearest } direction;

  template <class A>
  __device__ A operator()(A x) const {
    switch (direction) {
      case kDown: return floor(x);
      case kUp: return ceil(x);
      case kTowardsZero: return trunc(x);
      default: return rint(x);
    }
  }
};

struct ToDecimals {
  Scalar power_of_ten;  // 10^|decimals|, which unlike its reciprocal is exact
  bool fractional;

  template <class A>
  __device__ A operator()(A x) const {
    const A power = scalar_as<A>(power_of_ten);
    const A units = rint(fractional ? x * power : x / power);
    if (!isfinite(units)) return x;  // it has no digits that far to the right
    return units == 0 ? units : fractional ? units / power : units * power;
  }
};

// On the bits, since a half type's neighbour in float would round back to where it started.
struct NextAfter {
  int64_t infinity_bits;

  template <class Word>
  __device__ Word operator()(Word x, Word y) const {
    constexpr Word kSign = lowest<Word>(), kSize = highest<Word>();
    const Word x_size = x & kSize, y_size = y & kSize;
    if (x_size > infinity_bits) return x;
    if (y_size > infinity_bits || x == y || (x_size | y_size) == 0) return y;
    if (x_size == 0) return (y & kSign) | 1;
    const bool outwards = (x < 0) == (y < 0) && y_size > x_size;
    return outwards ? x + 1 : x - 1;
  }
};

}  // namespace nvgpu
