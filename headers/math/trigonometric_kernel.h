#pragma once

// The circular and hyperbolic functions, and their inverses.

#include "headers/context.h"

namespace nvgpu::ops {

void sin(Context& ctx, const View& x, const View& out);
void sin_grad(Context& ctx, const View& x, const View& dout, const View& dx);

void cos(Context& ctx, const View& x, const View& out);
void cos_grad(Context& ctx, const View& x, const View& dout, const View& dx);

void tan(Context& ctx, const View& x, const View& out);
void tan_grad(Context& ctx, const View& x, const View& dout, const View& dx);

void asin(Context& ctx, const View& x, const View& out);
void asin_grad(Context& ctx, const View& x, const View& dout, const View& dx);

void acos(Context& ctx, const View& x, const View& out);
void acos_grad(Context& ctx, const View& x, const View& dout, const View& dx);

void atan(Context& ctx, const View& x, const View& out);
void atan_grad(Context& ctx, const View& x, const View& dout, const View& dx);

void sinh(Context& ctx, const View& x, const View& out);
void sinh_grad(Context& ctx, const View& x, const View& dout, const View& dx);

void cosh(Context& ctx, const View& x, const View& out);
void cosh_grad(Context& ctx, const View& x, const View& dout, const View& dx);

void tanh(Context& ctx, const View& x, const View& out);
void tanh_grad(Context& ctx, const View& out, const View& dout, const View& dx);

void asinh(Context& ctx, const View& x, const View& out);
void asinh_grad(Context& ctx, const View& x, const View& dout, const View& dx);

void acosh(Context& ctx, const View& x, const View& out);
void acosh_grad(Context& ctx, const View& x, const View& dout, const View& dx);

void atanh(Context& ctx, const View& x, const View& out);
void atanh_grad(Context& ctx, const View& x, const View& dout, const View& dx);

}  // namespace nvgpu::ops
