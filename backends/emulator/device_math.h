#pragma once

// The parts of CUDA's device library that libm lacks.

#include <math.h>

#include <cstdint>

template <class T>
T min(T a, T b) {
  return b < a || a != a ? b : a;
}
template <class T>
T max(T a, T b) {
  return b > a || a != a ? b : a;
}

// glibc declares these two names for itself.
#define __expf expf
#define __logf logf
inline float __fdividef(float a, float b) {
  return fabsf(b) > 0x1p126f && isfinite(b) ? a * copysignf(0, b) : a / b;
}

#if !__GLIBC_PREREQ(2, 42)
inline float rsqrtf(float x) { return 1 / sqrtf(x); }
inline double rsqrt(double x) { return 1 / sqrt(x); }
#endif
inline float rsqrt(float x) { return rsqrtf(x); }

inline double erfinv(double y) {
  const double size = fabs(y);
  if (!(size < 1)) return size == 1 ? y * INFINITY : NAN;
  // Newton's method, from below the root: erf is concave there, so no step overshoots.
  double x = sqrt(-log1p(-size * size) * M_PI_4);
  for (int step = 0; step < 16; ++step) {
    const double shortfall = size < 0.5 ? size - erf(x) : erfc(x) - (1 - size);
    x += shortfall * exp(x * x) / M_2_SQRTPI;
  }
  return copysign(x, y);
}

inline float erfinv(float y) { return static_cast<float>(erfinv(double{y})); }

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline unsigned __umulhi(unsigned a, unsigned b) { return uint64_t{a} * b >> 32; }
inline uint64_t __umul64hi(uint64_t a, uint64_t b) { return __uint128_t{a} * b >> 64; }
