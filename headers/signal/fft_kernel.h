#pragma once

#include "headers/context.h"

namespace nvgpu::ops {

struct Transform {
  Dims axes;
  bool forward;   // whether the exponent is negative
  double factor;  // scales the result

  // The transform that carries the gradient back.
  Transform adjoint() const { return {axes, !forward, factor}; }
};

void fft_c2c(Context& ctx, const View& x, const Transform& transform, const View& out);

// Along the last of the axes, `out` holds all n frequencies or the first n / 2 + 1.
void fft_r2c(Context& ctx, const View& x, const Transform& transform, const View& out);
void fft_r2c_grad(Context& ctx, const View& dout, const Transform& transform, const View& dx);

// `x` holds the first n / 2 + 1. As in NumPy, the part of it that no real signal has is ignored.
void fft_c2r(Context& ctx, const View& x, const Transform& transform, const View& out);
void fft_c2r_grad(Context& ctx, const View& dout, const Transform& transform, const View& dx);

}  // namespace nvgpu::ops
