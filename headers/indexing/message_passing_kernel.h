#pragma once

// Messages along the edges of a graph. The first axis of each tensor counts nodes or edges, and the
// other axes of two operands broadcast.

#include "headers/indexing/segment_pool_kernel.h"

namespace nvgpu::ops {

// The node at each end of every edge.
struct Edges {
  View sources, targets;
};

enum class MessageOp { kAdd, kMultiply };

// An edge's message is its source's row of `x`, joined with the edge's row of `y` if there is one.
struct Messages {
  View x;
  OptionalView y;
  MessageOp op;
};

// Each node combines the messages that reach it, and is zero if none does. A mean also writes how
// many those were to `arrivals`, which is int32.
void send_and_receive(Context& ctx, const Messages& messages, const Edges& edges,
                      SegmentPooling pooling, const View& out, const OptionalView& arrivals);

// Only a minimum or maximum needs `out`. Each message that equals it gets the whole gradient.
void send_and_receive_grad(Context& ctx, const Messages& messages, const Edges& edges,
                           SegmentPooling pooling, const OptionalView& out, const View& dout,
                           const OptionalView& dx, const OptionalView& dy);

// For each edge, its source's row of `x` joined with its target's row of `y`.
void send_uv(Context& ctx, const View& x, const View& y, const Edges& edges, MessageOp op,
             const View& out);
void send_uv_grad(Context& ctx, const View& x, const View& y, const Edges& edges, MessageOp op,
                  const View& dout, const OptionalView& dx, const OptionalView& dy);

}  // namespace nvgpu::ops
