#pragma once

#include "headers/context.h"

namespace nvgpu::ops {

void square(Context& ctx, const View& x, const View& out);
void square_grad(Context& ctx, const View& x, const View& dout, const View& dx);

void sqrt(Context& ctx, const View& x, const View& out);
void sqrt_grad(Context& ctx, const View& out, const View& dout, const View& dx);

void rsqrt(Context& ctx, const View& x, const View& out);
void rsqrt_grad(Context& ctx, const View& out, const View& dout, const View& dx);

void reciprocal(Context& ctx, const View& x, const View& out);
void reciprocal_grad(Context& ctx, const View& out, const View& dout, const View& dx);

void pow(Context& ctx, const View& x, const Scalar& exponent, const View& out);
void pow_grad(Context& ctx, const View& x, const View& dout, const Scalar& exponent,
              const View& dx);

}  // namespace nvgpu::ops
