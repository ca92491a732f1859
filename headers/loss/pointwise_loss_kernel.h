#pragma once

// Losses with one term for each element. All tensors of a call have one shape.

#include "headers/context.h"

namespace nvgpu::ops {

// Of probabilities. Each logarithm stops at -100, and an `x` outside [0, 1] gives NaN.
void bce_loss(Context& ctx, const View& x, const View& label, const View& out);
void bce_loss_grad(Context& ctx, const View& x, const View& label, const View& dout,
                   const View& dx);

// The same with `epsilon` added inside each logarithm.
void log_loss(Context& ctx, const View& x, const View& label, double epsilon, const View& out);
void log_loss_grad(Context& ctx, const View& x, const View& label, const View& dout, double epsilon,
                   const View& dx);

struct BinaryLabels {
  View label;
  // Of -log(sigmoid(x)), as Paddle's Python derives it: 1 + (pos_weight - 1) * label.
  OptionalView weight = std::nullopt;
  // Whether to divide by the number of labels that are not ignored.
  bool normalize = false;
  int ignore_index = -100;
};
void sigmoid_cross_entropy(Context& ctx, const View& x, const BinaryLabels& labels,
                           const View& out);
void sigmoid_cross_entropy_grad(Context& ctx, const View& x, const BinaryLabels& labels,
                                const View& dout, const View& dx);

// residual = label - x
void huber_loss(Context& ctx, const View& x, const View& label, double delta, const View& out,
                const View& residual);
void huber_loss_grad(Context& ctx, const View& residual, const View& dout, double delta,
                     const OptionalView& dx, const OptionalView& dlabel);

// Mixes in a share of `prior`, or of the uniform distribution, along the last axis.
void label_smooth(Context& ctx, const View& label, const OptionalView& prior, double share,
                  const View& out);

}  // namespace nvgpu::ops
