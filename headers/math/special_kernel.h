#pragma once

#include "headers/context.h"

namespace nvgpu::ops {

void erf(Context& ctx, const View& x, const View& out);
void erf_grad(Context& ctx, const View& x, const View& dout, const View& dx);

void erfinv(Context& ctx, const View& x, const View& out);
void erfinv_grad(Context& ctx, const View& out, const View& dout, const View& dx);

// log |Gamma(x)|, and its derivative of order n + 1. Order 0 is digamma.
void lgamma(Context& ctx, const View& x, const View& out);
void polygamma(Context& ctx, const View& x, int64_t n, const View& out);
void lgamma_grad(Context& ctx, const View& x, const View& dout, const View& dx);
void polygamma_grad(Context& ctx, const View& x, const View& dout, int64_t n, const View& dx);

// The modified Bessel function of the first kind, of order 0 or 1. If `scaled`, times exp(-|x|).
void bessel_i(Context& ctx, const View& x, int order, bool scaled, const View& out);
void bessel_i_grad(Context& ctx, const View& x, const View& dout, int order, bool scaled,
                   const View& dx);

}  // namespace nvgpu::ops
