#pragma once

// CUDA's erfinv, which libm lacks.

#include <math.h>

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
