#pragma once

// Gather and scatter along one axis. Other indexing ops are these two on broadcast views.
//
// `index` is int32 or int64, and has the rank of the other views. Off the axis, position i of the
// loop is position i of the indexed tensor, which may be larger or a broadcast. A bad index is
// skipped and reported: see IndexRange.

#include "headers/context.h"

namespace nvgpu {

enum class Negatives { kWrap, kRefuse };

// out[..., i, ...] = source[..., index[..., i, ...], ...]. `index` broadcasts to `out`.
void gather(Context& ctx, const View& source, int axis, const View& index, const View& out,
            Negatives negatives = Negatives::kWrap);

enum class ScatterMode { kAssign, kAdd, kMultiply, kMinimum, kMaximum };

// out = initial, and then out[..., index[..., i, ...], ...] is combined with values[..., i, ...].
// `initial` broadcasts to `out` and may be `out` itself; `index` and `values` broadcast together.
// Of several assignments to one cell the last wins. Half types are combined in float.
void scatter(Context& ctx, const View& initial, int axis, const View& index, const View& values,
             ScatterMode mode, const View& out, Negatives negatives = Negatives::kWrap);

// A bool view of index's shape: true where no later position along the axis names the same cell.
View last_writers(Context& ctx, const View& index, int axis, int64_t length);

}  // namespace nvgpu
