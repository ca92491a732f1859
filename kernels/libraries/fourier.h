#pragma once

#include "headers/context.h"

namespace nvgpu {

// The sign of the exponent.
enum class FourierSign { kMinus = -1, kPlus = 1 };

constexpr int kMostFourierAxes = 3;

// The unscaled discrete Fourier transform over `axes`, of views that are not empty and have any
// strides. Two complex views may be the same one. If one view is real, the other holds only
// n / 2 + 1 frequencies along the last of `axes`, and:
//   from real: the sign must be minus
//   to real:   the sign must be plus; `in` must have a real signal's symmetry, and is overwritten
void fourier(Context& ctx, const View& in, const Dims& axes, FourierSign sign, const View& out);

}  // namespace nvgpu
