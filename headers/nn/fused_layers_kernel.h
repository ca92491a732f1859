#pragma once

// Neighbouring steps of a transformer that Paddle's CUDA build has as one op.

#include "headers/context.h"

namespace nvgpu {

// The last two halve the last axis: the activation of its first half, times the second.
enum class Activation { kRelu, kGelu, kGeglu, kSwiglu };

namespace ops {

void bias_activation(Context& ctx, const View& x, const OptionalView& bias, Activation activation,
                     const View& out);

// (softmax - one-hot labels) * dloss, for float32 [rows, classes]. A label of -100 gives zeros.
void cross_entropy_slopes(Context& ctx, const View& softmax, const View& labels, const View& dloss,
                          const View& out);

// For result = swiglu(x) * weights, with one float32 weight a row.
void weighted_swiglu(Context& ctx, const View& x, const OptionalView& weights, const View& out);
void weighted_swiglu_grad(Context& ctx, const View& x, const View& weights, const View& dout,
                          const View& dx, const View& dweights);

}  // namespace ops
}  // namespace nvgpu
