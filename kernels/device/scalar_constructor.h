#pragma once

// A definition, so a program includes it once: the plugin in dtype.cc, and each generated kernel.

#include <limits>

#include "headers/scalar.h"

namespace nvgpu {

inline int64_t saturated(double value) {
  if (value != value) return 0;
  if (value >= 0x1p63) return std::numeric_limits<int64_t>::max();
  if (value <= -0x1p63) return std::numeric_limits<int64_t>::lowest();
  return static_cast<int64_t>(value);
}

Scalar::Scalar(double real, double imag)
    : integer(saturated(real)),
      real(real),
      imag(imag),
      real32(static_cast<float>(real)),
      imag32(static_cast<float>(imag)) {}

}  // namespace nvgpu
