#pragma once

#include "headers/context.h"
#include "headers/random_stream.h"

namespace nvgpu {

// How keys lie in a cache that is being decoded from, where strides do not tell it all.
struct KeyCache {
  // int32 [batch, pages], if axis 0 of k and v counts pages. A page's length is a power of two.
  OptionalView pages;
  // From one 16 bytes of a key to the next, in elements.
  int64_t pack_stride;
  // No query has more keys.
  int64_t most_keys;
};

// dropout(softmax(q k' * scale + mask)) v. A query that sees no key gives zeros.
struct Attention {
  // [batch, length, heads, width]. Consecutive heads of `q` may share one of `k` and `v`.
  View q, k, v;
  // Broadcasts to [batch, heads, queries, keys]. If it is bool, false hides a key.
  OptionalView mask;
  // Query i sees keys 0 to i.
  bool causal = false;
  // int32 [batch, planes, keys, 4], dense: for each key, two spans [start, end) of queries that do
  // not see it. Consecutive heads share a plane. attention_spans_kernel.h makes them.
  OptionalView spans;
  // int32 [batch]. Later positions may hold anything, and `spans` or `cache` hide them.
  OptionalView query_counts, key_counts;
  std::optional<KeyCache> cache;
  // 1 / sqrt(width) unless given.
  std::optional<double> given_scale;
  double dropout = 0;
  // If `dropout` is not 0: from ops::draw_dropout_seed, or else the dense result of
  // ops::dropout_mask for the scores.
  OptionalView dropout_seed, kept;
  bool deterministic = false;
  // It compiles a kernel for each batch size, and leaves a mask's gradient to the slowest path.
  bool avoids_cudnn = false;

  int64_t batch() const { return q.shape[0]; }
  int64_t heads() const { return q.shape[2]; }
  int64_t queries() const { return q.shape[1]; }
  int64_t keys() const { return cache ? cache->most_keys : k.shape[1]; }
  int64_t group_size() const { return heads() / k.shape[2]; }
  Dims scores_shape() const { return {batch(), heads(), queries(), keys()}; }
  Dims log_sums_shape() const { return {batch(), heads(), queries()}; }
  double scale() const;
};

// Of the shapes of q, k, v and the mask before it was broadcast. Each is dense, but for gaps of
// whole positions in the first three.
struct AttentionGradients {
  View dq, dk, dv;
  OptionalView dmask = std::nullopt;
};

namespace ops {

// Writes two int64 values that decide what is dropped, so that the gradient can drop the same.
void draw_dropout_seed(Context& ctx, RandomStream random, const View& seed);

// `out` is dense, and `stats` is float32. Without a mask it is the logarithm of each query's sum of
// exponentials, [batch, heads, queries], and attention_grad weighs by the one that it is given, as
// attention over a ring of devices needs. With a mask it serves attention_grad alone.
void attention(Context& ctx, const Attention& problem, const View& out, const LateOutput& stats);
void attention_grad(Context& ctx, const Attention& problem, const View& out, const View& stats,
                    const View& dout, const AttentionGradients& gradients);

// Softmax along the last axis: of x + mask, and of the lower triangles of x.
void masked_softmax(Context& ctx, const View& x, const View& mask, const View& out);
void causal_softmax(Context& ctx, const View& x, const View& out);

}  // namespace ops
}  // namespace nvgpu
