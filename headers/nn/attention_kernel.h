#pragma once

#include "headers/context.h"
#include "headers/random_stream.h"

namespace nvgpu {

// dropout(softmax(q k' / sqrt(width) + mask)) v. A query that sees no key gives zeros.
struct Attention {
  // [batch, length, heads, width]. Consecutive heads of `q` may share one of `k` and `v`.
  View q, k, v;
  // Broadcasts to [batch, heads, queries, keys]. If it is bool, false hides a key.
  OptionalView mask;
  // Query i sees keys 0 to i.
  bool causal = false;
  double dropout = 0;
  // From ops::draw_dropout_seed, if `dropout` is not 0.
  OptionalView dropout_seed;
  bool deterministic = false;

  int64_t batch() const { return q.shape[0]; }
  int64_t heads() const { return q.shape[2]; }
  int64_t queries() const { return q.shape[1]; }
  int64_t keys() const { return k.shape[1]; }
  int64_t group_size() const { return heads() / k.shape[2]; }
  Dims scores_shape() const { return {batch(), heads(), queries(), keys()}; }
  double scale() const;
};

// Dense, and of the shapes of q, k and v.
struct AttentionGradients {
  View dq, dk, dv;
};

namespace ops {

// Writes two int64 values that decide what is dropped, so that the gradient can drop the same.
void draw_dropout_seed(Context& ctx, RandomStream random, const View& seed);

// `out` is dense. `stats` is float32, and stays empty unless attention_grad needs it.
void attention(Context& ctx, const Attention& problem, const View& out, const LateOutput& stats);
void attention_grad(Context& ctx, const Attention& problem, const View& out, const View& stats,
                    const View& dout, const AttentionGradients& gradients);

// Softmax along the last axis: of x + mask, and of the lower triangles of x.
void masked_softmax(Context& ctx, const View& x, const View& mask, const View& out);
void causal_softmax(Context& ctx, const View& x, const View& out);

}  // namespace ops
}  // namespace nvgpu
