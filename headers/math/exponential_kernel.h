#pragma once

#include "headers/context.h"

namespace nvgpu::ops {

// Integers are converted to the dtype of `out`.

void exp(Context& ctx, const View& x, const View& out);
void exp_grad(Context& ctx, const View& out, const View& dout, const View& dx);

void expm1(Context& ctx, const View& x, const View& out);
void expm1_grad(Context& ctx, const View& out, const View& dout, const View& dx);

void log(Context& ctx, const View& x, const View& out);
void log_grad(Context& ctx, const View& x, const View& dout, const View& dx);

void log2(Context& ctx, const View& x, const View& out);
void log2_grad(Context& ctx, const View& x, const View& dout, const View& dx);

void log10(Context& ctx, const View& x, const View& out);
void log10_grad(Context& ctx, const View& x, const View& dout, const View& dx);

void log1p(Context& ctx, const View& x, const View& out);
void log1p_grad(Context& ctx, const View& x, const View& dout, const View& dx);

}  // namespace nvgpu::ops
