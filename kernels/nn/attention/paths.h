#pragma once

// The ways to compute attention. No input is empty. Those named try_ return false, having
// written nothing, for a case that they do not serve.

#include "headers/nn/attention_kernel.h"

namespace nvgpu {

// A few queries against a cache of keys, with no plan.
bool try_decoding_attention(Context& ctx, const Attention& problem, const View& out,
                            const LateOutput& stats);

// cuDNN's fused kernels, for half types without dropout.
bool try_fused_attention(Context& ctx, const Attention& problem, const View& out,
                         const LateOutput& stats);
bool try_fused_attention_grad(Context& ctx, const Attention& problem, const View& out,
                              const View& stats, const View& dout,
                              const AttentionGradients& gradients);

// Our own fused kernels, for float32, and for the half types where cuDNN does not serve.
bool suits_tiled_attention(const Context& ctx, const Attention& problem);
void tiled_attention(Context& ctx, const Attention& problem, const View& out,
                     const LateOutput& stats);
void tiled_attention_grad(Context& ctx, const Attention& problem, const View& out,
                          const View& stats, const View& dout, const AttentionGradients& gradients);
bool has_tiled_stats(const Attention& problem, const View& stats);

// The same with Hopper's instructions, for half types with spans and nothing else.
bool suits_hopper_attention(const Context& ctx, const Attention& problem);
void hopper_attention(Context& ctx, const Attention& problem, const View& out,
                      const LateOutput& stats);
void hopper_attention_grad(Context& ctx, const Attention& problem, const View& out,
                           const View& stats, const View& dout,
                           const AttentionGradients& gradients);

// Matrix products and a softmax, for one run of queries at a time.
void plain_attention(Context& ctx, const Attention& problem, const View& out,
                     const LateOutput& stats);
void plain_attention_grad(Context& ctx, const Attention& problem, const View& out,
                          const View& stats, const View& dout, const AttentionGradients& gradients);

// `view` itself if its last axis is dense and every row starts a pack, and otherwise a dense copy.
View with_aligned_rows(Context& ctx, const View& view);

// A mask as the floating-point terms that it adds to the scores.
void write_mask_terms(Context& ctx, const View& mask, const View& terms);

}  // namespace nvgpu
