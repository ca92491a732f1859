#pragma once

// Sorting along one axis of any view of real numbers or bools. NaN is larger than every number,
// -0 equals 0, and equal elements keep their order in both directions.

#include "headers/context.h"

namespace nvgpu {

enum class Order { kAscending, kDescending };

// Gives the sorted elements and, in int64, where along the axis each came from. The outputs may be
// shorter than `x` along the axis: then only that many are found, which is much less work.
void sort(Context& ctx, const View& x, int axis, Order order, const View& values,
          const View& positions);

struct Sorted {
  View values, positions;
};

// The whole of `x`, sorted into dense scratch memory.
Sorted sorted(Context& ctx, const View& x, int axis, Order order = Order::kAscending);

// The way back: out[..., positions[..., i, ...], ...] = values[..., i, ...], and zero elsewhere.
// The positions of a row must differ.
void unsort(Context& ctx, const View& values, const View& positions, int axis, const View& out);

}  // namespace nvgpu
