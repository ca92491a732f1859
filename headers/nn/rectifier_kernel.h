#pragma once

// Activations made of straight or quadratic pieces. Each passes a NaN on.

#include "headers/context.h"

namespace nvgpu::ops {

void relu(Context& ctx, const View& x, const View& out);
void relu_grad(Context& ctx, const View& out, const View& dout, const View& dx);

void relu6(Context& ctx, const View& x, const View& out);
void relu6_grad(Context& ctx, const View& out, const View& dout, const View& dx);

void leaky_relu(Context& ctx, const View& x, double alpha, const View& out);
void leaky_relu_grad(Context& ctx, const View& x, const View& dout, double alpha, const View& dx);

// A leaky ReLU whose `alpha` is learnt, and broadcasts to `x`.
void prelu(Context& ctx, const View& x, const View& alpha, const View& out);
void prelu_grad(Context& ctx, const View& x, const View& alpha, const View& dout,
                const OptionalView& dx, const OptionalView& dalpha);

void thresholded_relu(Context& ctx, const View& x, float threshold, float value, const View& out);
void thresholded_relu_grad(Context& ctx, const View& x, const View& dout, float threshold,
                           float value, const View& dx);

void hardtanh(Context& ctx, const View& x, float low, float high, const View& out);
void hardtanh_grad(Context& ctx, const View& x, const View& dout, float low, float high,
                   const View& dx);

void hard_shrink(Context& ctx, const View& x, float threshold, const View& out);
void hard_shrink_grad(Context& ctx, const View& x, const View& dout, float threshold,
                      const View& dx);

void softshrink(Context& ctx, const View& x, float threshold, const View& out);
void softshrink_grad(Context& ctx, const View& x, const View& dout, float threshold,
                     const View& dx);

void hardsigmoid(Context& ctx, const View& x, float slope, float offset, const View& out);
void hardsigmoid_grad(Context& ctx, const View& out, const View& dout, float slope, float offset,
                      const View& dx);

void hardswish(Context& ctx, const View& x, const View& out);
void hardswish_grad(Context& ctx, const View& x, const View& dout, const View& dx);

}  // namespace nvgpu::ops
