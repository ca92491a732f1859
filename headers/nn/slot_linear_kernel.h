#pragma once

// Linear layers of ranking models, whose weights depend on a slot or on a rank.

#include "headers/context.h"

namespace nvgpu::ops {

// out[slot] = x[slot] @ weight[slot] + bias[slot].
void batch_fc(Context& ctx, const View& x, const View& weight, const View& bias, const View& out);
void batch_fc_grad(Context& ctx, const View& x, const View& weight, const View& dout,
                   const OptionalView& dx, const OptionalView& dweight, const OptionalView& dbias);

// A row of `links` is an item's rank, and then the rank and the row in `x` of each neighbour. Ranks
// count from 1, and anything less means none. Gives the items' `ranks`, and their `neighbours` as
// [items, rank, features]. All are dense.
void gather_by_rank(Context& ctx, const View& x, const View& links, const View& ranks,
                    const View& neighbours);

// out[item] = the sum over r of neighbours[item, r] @ weight[ranks[item], r], with the weight's
// first three axes as one.
void rank_attention(Context& ctx, const View& ranks, const View& neighbours, const View& weight,
                    const View& out);
void rank_attention_grad(Context& ctx, const View& ranks, const View& neighbours, const View& dout,
                         const View& dweight);

}  // namespace nvgpu::ops
