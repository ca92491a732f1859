#pragma once

#include "headers/view.h"

namespace nvgpu {

// A subscript of slices, integers and None, as Paddle's attributes spell it.
struct Slices {
  Dims axes, starts, ends, steps;  // start:end:step along each of the axes, by Python's rules
  Dims dropped{};                  // the axes that an integer picks from: it is their start
  Dims new_axes{};                 // where each None stands among the axes and the Nones before it

  View operator()(View x) const;
};

}  // namespace nvgpu
