#pragma once

#include "headers/context.h"

namespace nvgpu::ops {

struct CrossEntropyOptions {
  // Soft labels have the shape of the input. Hard ones, like the loss, have size 1 along `axis`.
  bool soft_label;
  // If false, the input already holds probabilities.
  bool use_softmax;
  int64_t ignore_index;
  int axis;
};

// `loss` and `dloss` may be float32 where the other tensors have a half type.
void cross_entropy_with_softmax(Context& ctx, const View& logits, const View& label,
                                const CrossEntropyOptions& options, const View& softmax,
                                const View& loss);
void cross_entropy_with_softmax_grad(Context& ctx, const View& label, const View& softmax,
                                     const View& dloss, const CrossEntropyOptions& options,
                                     const View& dlogits);

// For hard labels along the last axis. `errors` is the gradient of each row's own loss: the softmax
// less 1 at the label. It may be `logits`.
void cross_entropy_with_errors(Context& ctx, const View& logits, const View& label,
                               int64_t ignore_index, const View& errors, const View& loss);

}  // namespace nvgpu::ops
