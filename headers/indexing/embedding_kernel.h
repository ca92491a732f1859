#pragma once

// Looking the rows of a table up by id.

#include "headers/indexing/segment_pool_kernel.h"

namespace nvgpu::ops {

// The row `padding_id` reads as zeros and gets no gradient. A negative one means that none does.
void embedding(Context& ctx, const View& ids, const View& weight, int64_t padding_id,
               const View& out);
// `pooling` is kMean to scale each row's gradient by how rare its id is, and otherwise kSum.
void embedding_grad(Context& ctx, const View& ids, const View& dout, int64_t padding_id,
                    SegmentPooling pooling, const View& dweight);

// `weight` has only the rows from `first_id` on, and another's id reads as zeros. The whole table
// has `id_count` rows.
void shard_embedding(Context& ctx, const View& ids, const View& weight, int64_t first_id,
                     int64_t id_count, const View& out);
void shard_embedding_grad(Context& ctx, const View& ids, const View& dout, int64_t first_id,
                          const View& dweight);

// For a table that is cut into shards: each id's row in `shard`, or `elsewhere` if another has it.
void shard_index(Context& ctx, const View& ids, int64_t id_count, int shard_count, int shard,
                 int elsewhere, const View& out);

}  // namespace nvgpu::ops
