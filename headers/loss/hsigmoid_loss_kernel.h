#pragma once

// Hierarchical sigmoid: the classes are the leaves of a tree, and each node on the path to a row's
// label is a binary classifier.

#include "headers/context.h"

namespace nvgpu::ops {

// Each row's path down a binary tree. `nodes` and `turns` are [rows, depth], and a negative node
// ends a path. Without them, the labels are the leaves of a complete tree.
struct TreePaths {
  View label;
  int64_t classes;
  OptionalView nodes, turns;

  int64_t depth() const;
};

// Node n's logit for a row of `x` is x . weight[n] + bias[n]. `costs` is [rows, depth], and
// has the softplus of each logit on the path. As in Paddle, each level that a path lacks adds log 2
// to its loss.
void hsigmoid_loss(Context& ctx, const View& x, const View& weight, const OptionalView& bias,
                   const TreePaths& paths, const View& loss, const View& costs);
void hsigmoid_loss_grad(Context& ctx, const View& x, const View& weight, const TreePaths& paths,
                        const View& costs, const View& dloss, const OptionalView& dx,
                        const OptionalView& dweight, const OptionalView& dbias);

}  // namespace nvgpu::ops
