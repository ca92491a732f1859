#pragma once

// Pooling the rows that share an id. It uses no atomics, so it gives the same bits in every run.

#include <string>

#include "headers/context.h"

namespace nvgpu {

// Minimum and maximum pass a NaN on.
enum class SegmentPooling { kSum, kMean, kMinimum, kMaximum };

// Paddle's names: SUM, MEAN, MIN and MAX.
SegmentPooling pooling_named(const std::string& name);

namespace ops {

// out[id] = the pool of the rows of `x` that have that id, or zero if none has. `out` is dense.
void pool_by_id(Context& ctx, const View& x, const View& ids, SegmentPooling pooling,
                const View& out);

// The same with a row for each id up to the largest, for which it waits for the device.
void segment_pool(Context& ctx, const View& x, const View& ids, SegmentPooling pooling,
                  const LateOutput& out);
void segment_pool_grad(Context& ctx, const View& x, const View& ids, const View& out,
                       const View& dout, SegmentPooling pooling, const View& dx);

}  // namespace ops
}  // namespace nvgpu
