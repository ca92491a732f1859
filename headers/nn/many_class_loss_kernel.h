#pragma once

// Losses for very many classes.

#include "headers/context.h"

namespace nvgpu::ops {

// Each row's way down a binary tree. `nodes` and `turns` are [rows, depth], and a negative node
// ends a way. Without them, the labels are the leaves of a complete tree.
struct TreePaths {
  View label;
  int64_t classes;
  OptionalView nodes, turns;

  int64_t depth() const;
};

// Node n's logit for a row of `x` is x . weight[n] + bias[n]. `logits` is [rows, depth]. As in
// Paddle, each level that a way lacks adds log 2 to its loss.
void hsigmoid_loss(Context& ctx, const View& x, const View& weight, const OptionalView& bias,
                   const TreePaths& paths, const View& loss, const View& logits);
void hsigmoid_loss_grad(Context& ctx, const View& x, const View& weight, const TreePaths& paths,
                        const View& logits, const View& dloss, const OptionalView& dx,
                        const OptionalView& dweight, const OptionalView& dbias);

// The label's cosine becomes cos(angle_factor * angle + angle_margin) - cosine_margin. Then all
// are multiplied by `scale`, and go into a cross entropy along the last axis.
struct Margins {
  double angle_factor, angle_margin, cosine_margin, scale;
};
void margin_cross_entropy(Context& ctx, const View& cosines, const View& label,
                          const Margins& margins, const View& softmax, const View& loss);
void margin_cross_entropy_grad(Context& ctx, const View& cosines, const View& label,
                               const View& softmax, const View& dloss, const Margins& margins,
                               const View& dcosines);

}  // namespace nvgpu::ops
