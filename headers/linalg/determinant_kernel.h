#pragma once

// `a` is a stack of square matrices, and the other arguments have one number for each.

#include "headers/context.h"

namespace nvgpu::ops {

void determinant(Context& ctx, const View& a, const View& out);
// Also right where the matrix is singular.
void determinant_grad(Context& ctx, const View& a, const View& dout, const View& da);

// The determinant is sign * exp(logarithm).
void slogdet(Context& ctx, const View& a, const View& sign, const View& logarithm);
void slogdet_grad(Context& ctx, const View& a, const View& dsign, const View& dlogarithm,
                  const View& da);

}  // namespace nvgpu::ops
