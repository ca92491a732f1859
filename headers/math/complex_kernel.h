#pragma once

// Making complex numbers, and their angles. For the parts alone see View::real and View::imag.

#include "headers/context.h"

namespace nvgpu::ops {

// Inputs broadcast to `out`, and gradients are summed back to their input's shape.

void complex(Context& ctx, const View& real, const View& imag, const View& out);
void complex_grad(Context& ctx, const View& dout, const OptionalView& dreal,
                  const OptionalView& dimag);

// These take real numbers too. The gradient of the angle is 0 at 0.
void conj(Context& ctx, const View& x, const View& out);
void angle(Context& ctx, const View& x, const View& out);
void angle_grad(Context& ctx, const View& x, const View& dout, const View& dx);

// The angle of real + i imag. Integers are converted to the dtype of `out`.
void atan2(Context& ctx, const View& imag, const View& real, const View& out);
void atan2_grad(Context& ctx, const View& imag, const View& real, const View& dout,
                const OptionalView& dimag, const OptionalView& dreal);

}  // namespace nvgpu::ops
