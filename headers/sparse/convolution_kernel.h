#pragma once

// Convolution and pooling over the entries of [batch, spatial axes...], whose values are channels.

#include "headers/sparse/entries_kernel.h"

namespace nvgpu {

// Each has an element for each spatial axis.
struct SparseWindow {
  Dims sizes, paddings, dilations, strides;

  int64_t taps() const { return sizes.product(); }
};

// int32 [entries, taps]: the entry on the other side that each tap meets, or -1.
struct Neighbours {
  View of_outputs, of_inputs;
};

namespace ops {

// [entries, taps]: the key in `out_shape` that each tap carries an entry to, or -1.
View reached_keys(Context& ctx, const Pattern& x, const SparseWindow& window,
                  const Dims& out_shape);
// All of those, once each.
Pattern reached_pattern(Context& ctx, const View& reached, const Dims& out_shape);
// Two entries of `x` at one place are reported.
void find_neighbours(Context& ctx, const Pattern& x, const View& reached, const Pattern& out,
                     const Neighbours& neighbours);

// `weights` is [taps, inputs, outputs].
void sparse_convolution(Context& ctx, const Neighbours& neighbours, const View& x,
                        const View& weights, bool allow_tf32, const View& out);
void sparse_convolution_grad(Context& ctx, const Neighbours& neighbours, const View& x,
                             const View& weights, const View& dout, bool allow_tf32,
                             const OptionalView& dx, const OptionalView& dweights);

void sparse_max_pool(Context& ctx, const Neighbours& neighbours, const View& x, const View& out);
// Every input that equals the result gets its gradient.
void sparse_max_pool_grad(Context& ctx, const Neighbours& neighbours, const View& x,
                          const View& out, const View& dout, const View& dx);

}  // namespace ops
}  // namespace nvgpu
