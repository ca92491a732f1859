#pragma once

// The smooth activations.

#include "headers/context.h"

namespace nvgpu::ops {

void gelu(Context& ctx, const View& x, bool approximate, const View& out);
void gelu_grad(Context& ctx, const View& x, const View& dout, bool approximate, const View& dx);

void sigmoid(Context& ctx, const View& x, const View& out);
void sigmoid_grad(Context& ctx, const View& out, const View& dout, const View& dx);

void silu(Context& ctx, const View& x, const View& out);
void silu_grad(Context& ctx, const View& x, const View& dout, const View& dx);

void logsigmoid(Context& ctx, const View& x, const View& out);
void logsigmoid_grad(Context& ctx, const View& x, const View& dout, const View& dx);

void softplus(Context& ctx, const View& x, double beta, double threshold, const View& out);
void softplus_grad(Context& ctx, const View& x, const View& dout, double beta, double threshold,
                   const View& dx);

void mish(Context& ctx, const View& x, float threshold, const View& out);
void mish_grad(Context& ctx, const View& x, const View& dout, float threshold, const View& dx);

void elu(Context& ctx, const View& x, float alpha, const View& out);
void elu_grad(Context& ctx, const View& x, const View& dout, float alpha, const View& dx);

void celu(Context& ctx, const View& x, float alpha, const View& out);
void celu_grad(Context& ctx, const View& x, const View& dout, float alpha, const View& dx);

void selu(Context& ctx, const View& x, float scale, float alpha, const View& out);
void selu_grad(Context& ctx, const View& out, const View& dout, float scale, float alpha,
               const View& dx);

void softsign(Context& ctx, const View& x, const View& out);
void softsign_grad(Context& ctx, const View& x, const View& dout, const View& dx);

void tanh_shrink(Context& ctx, const View& x, const View& out);
void tanh_shrink_grad(Context& ctx, const View& x, const View& dout, const View& dx);

void stanh(Context& ctx, const View& x, float scale_a, float scale_b, const View& out);
void stanh_grad(Context& ctx, const View& x, const View& dout, float scale_a, float scale_b,
                const View& dx);

}  // namespace nvgpu::ops
