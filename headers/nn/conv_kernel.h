#pragma once

// Convolution in two or three dimensions. Activations are indexed [batch, channel, positions...]
// and weights [output channel, input channel of the group, taps...], whatever their strides.

#include "headers/nn/channel_order.h"

namespace nvgpu {

// Which of cuDNN's algorithms may run, and how one is chosen.
struct ConvPolicy {
  bool allow_tf32;
  bool deterministic;
  bool exhaustive_search;
  // A plan may never be used again, as when a predictor gets images of any size.
  bool shapes_vary = false;
  // The op does nothing more with the weight's gradient, so a replay need not wait for it.
  bool leaves_weight_gradient = false;
};

struct Convolution {
  Dims strides;
  // Before the first position. The output's shape implies the padding after the last.
  Dims padding;
  Dims dilations;
  int64_t groups;
  ConvPolicy policy;
};

// How many multiplications connect an output `y` to its input.
inline double products_of(const View& weight, const View& y) {
  return weight.empty() ? 0 : 1.0 * y.numel() * weight.numel() / weight.shape[0];
}

// The memory order in which a convolution of this input runs, and best writes its output.
ChannelOrder conv_order(const View& activation);

namespace ops {

void conv(Context& ctx, const View& x, const View& weight, const Convolution& how, const View& out);
void conv_grad(Context& ctx, const View& x, const View& weight, const View& dout,
               const Convolution& how, const OptionalView& dx, const OptionalView& dweight);
void conv_double_grad(Context& ctx, const View& x, const View& weight, const View& dout,
                      const OptionalView& ddx, const OptionalView& ddweight, const Convolution& how,
                      const OptionalView& dx, const OptionalView& dweight,
                      const OptionalView& ddout);

// `x` is in a half type and the others are float32, as autocast leaves a depthwise layer. `dx` may
// be in either. They run in the order that x lies in.
void widening_conv(Context& ctx, const View& x, const View& weight, const Convolution& how,
                   const View& out);
void widening_conv_grad(Context& ctx, const View& x, const View& weight, const View& dout,
                        const Convolution& how, const OptionalView& dx,
                        const OptionalView& dweight);

// The adjoint of the convolution that takes `out` to `x`.
void conv_transpose(Context& ctx, const View& x, const View& weight, const Convolution& how,
                    const View& out);
void conv_transpose_grad(Context& ctx, const View& x, const View& weight, const View& dout,
                         const Convolution& how, const OptionalView& dx,
                         const OptionalView& dweight);
void conv_transpose_double_grad(Context& ctx, const View& x, const View& weight, const View& dout,
                                const OptionalView& ddx, const OptionalView& ddweight,
                                const Convolution& how, const OptionalView& dx,
                                const OptionalView& dweight, const OptionalView& ddout);

}  // namespace ops
}  // namespace nvgpu
