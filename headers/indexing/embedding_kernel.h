#pragma once

// Looking rows up by id, and the way back: pooling the rows that share an id. Pooling uses no
// atomics, so it gives the same bits in every run.

#include "headers/context.h"

namespace nvgpu {

enum class SegmentPooling { kSum, kMean, kMinimum, kMaximum };

namespace ops {

// The row `padding_id` reads as zeros and gets no gradient. A negative one means that none does.
void embedding(Context& ctx, const View& ids, const View& weight, int64_t padding_id,
               const View& out);
// `pooling` is kMean to scale each row's gradient by how rare its id is, and otherwise kSum.
void embedding_grad(Context& ctx, const View& ids, const View& dout, int64_t padding_id,
                    SegmentPooling pooling, const View& dweight);

// The output has a row for each id up to the largest. Those that no id names are zero.
void segment_pool(Context& ctx, const View& x, const View& ids, SegmentPooling pooling,
                  const LateOutput& out);
void segment_pool_grad(Context& ctx, const View& x, const View& ids, const View& out,
                       const View& dout, SegmentPooling pooling, const View& dx);

}  // namespace ops
}  // namespace nvgpu
