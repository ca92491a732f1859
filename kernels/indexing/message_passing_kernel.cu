#include "headers/indexing/message_passing_kernel.h"
#include "headers/math/arithmetic_kernel.h"
#include "headers/math/compare_kernel.h"
#include "headers/math/extremum_kernel.h"
#include "headers/math/where_kernel.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/indexing.h"

namespace nvgpu {
namespace {

using ops::MessageOp;

View as_column(const View& vector, int rank) {
  return vector.reshape(Dims::filled(rank, 1).with(0, vector.numel()));
}

View rows_at(Context& ctx, const View& x, const View& nodes) {
  const View rows = ctx.scratch(x.dtype, x.shape.with(0, nodes.numel()));
  gather(ctx, x, 0, as_column(nodes, x.rank()), rows, Negatives::kRefuse);
  return rows;
}

void add_up(Context& ctx, const View& rows, const View& nodes, const View& out) {
  scatter(ctx, constant(ctx, 0, out.dtype), 0, as_column(nodes, out.rank()), rows,
          ScatterMode::kAdd, out, Negatives::kRefuse);
}

View count_arrivals(Context& ctx, const View& targets, int64_t nodes) {
  const View counts = ctx.scratch(DType::kInt32, {nodes});
  add_up(ctx, constant(ctx, 1, DType::kInt32), targets, counts);
  return counts;
}

// In the compute type, since a half can neither count far nor hold a large total.
View divided(Context& ctx, const View& rows, const View& counts) {
  const DType wide = compute_dtype(rows.dtype);
  const View result = ctx.scratch(wide, rows.shape);
  const View divisors = ctx.scratch(counts.dtype, counts.shape);
  ops::maximum(ctx, counts, constant(ctx, 1, counts.dtype), divisors);
  ops::divide(ctx, converted(ctx, rows, wide),
              converted(ctx, as_column(divisors, rows.rank()), wide), result);
  return result;
}

void apply(Context& ctx, MessageOp op, const View& a, const View& b, const View& out) {
  (op == MessageOp::kAdd ? ops::add : ops::multiply)(ctx, a, b, out);
}

void apply_grad(Context& ctx, MessageOp op, const View& a, const View& b, const View& dout,
                const OptionalView& da, const OptionalView& db) {
  if (op == MessageOp::kAdd) return ops::add_grad(ctx, dout, da, db);
  ops::multiply_grad(ctx, a, b, dout, da, db);
}

View messages_of(Context& ctx, const ops::Messages& messages, const View& sources) {
  const View rows = rows_at(ctx, messages.x, sources);
  if (!messages.y) return rows;
  const Dims shape = broadcast_shapes(rows.shape, messages.y->shape);
  const View joined = shape == rows.shape ? rows : ctx.scratch(rows.dtype, shape);
  apply(ctx, messages.op, rows, *messages.y, joined);
  return joined;
}

OptionalView scratch_if(Context& ctx, const OptionalView& wanted, const View& model) {
  return wanted ? OptionalView(ctx.scratch(model.dtype, model.shape)) : std::nullopt;
}

}  // namespace

void ops::send_and_receive(Context& ctx, const Messages& messages, const Edges& edges,
                           SegmentPooling pooling, const View& out, const OptionalView& arrivals) {
  const View sent = messages_of(ctx, messages, edges.sources);
  if (pooling == SegmentPooling::kSum) return add_up(ctx, sent, edges.targets, out);
  if (pooling == SegmentPooling::kMean) {
    const View totals = ctx.scratch(compute_dtype(out.dtype), out.shape);
    const View counts = count_arrivals(ctx, edges.targets, out.shape[0]);
    add_up(ctx, converted(ctx, sent, totals.dtype), edges.targets, totals);
    if (arrivals) copy(ctx, counts, *arrivals);
    return copy(ctx, divided(ctx, totals, counts), out);
  }
  pool_by_id(ctx, sent, edges.targets, pooling, out);
}

void ops::send_and_receive_grad(Context& ctx, const Messages& messages, const Edges& edges,
                                SegmentPooling pooling, const OptionalView& out, const View& dout,
                                const OptionalView& dx, const OptionalView& dy) {
  View shares = dout;
  if (pooling == SegmentPooling::kMean) {
    const View counts = count_arrivals(ctx, edges.targets, dout.shape[0]);
    shares = converted(ctx, divided(ctx, dout, counts), dout.dtype);
  }
  const View dsent = rows_at(ctx, shares, edges.targets);
  if (pooling == SegmentPooling::kMinimum || pooling == SegmentPooling::kMaximum) {
    const View chosen = ctx.scratch(DType::kBool, dsent.shape);
    equal(ctx, messages_of(ctx, messages, edges.sources), rows_at(ctx, out.value(), edges.targets),
          chosen);
    keep_where(ctx, chosen, dsent, dsent);
  }
  OptionalView drows = dsent;
  if (messages.y) {
    const View rows = rows_at(ctx, messages.x, edges.sources);
    drows = scratch_if(ctx, dx, rows);
    apply_grad(ctx, messages.op, rows, *messages.y, dsent, drows, dy);
  }
  if (dx) add_up(ctx, *drows, edges.sources, *dx);
}

void ops::send_uv(Context& ctx, const View& x, const View& y, const Edges& edges, MessageOp op,
                  const View& out) {
  apply(ctx, op, rows_at(ctx, x, edges.sources), rows_at(ctx, y, edges.targets), out);
}

void ops::send_uv_grad(Context& ctx, const View& x, const View& y, const Edges& edges, MessageOp op,
                       const View& dout, const OptionalView& dx, const OptionalView& dy) {
  const View u = rows_at(ctx, x, edges.sources), v = rows_at(ctx, y, edges.targets);
  const OptionalView du = scratch_if(ctx, dx, u), dv = scratch_if(ctx, dy, v);
  apply_grad(ctx, op, u, v, dout, du, dv);
  if (dx) add_up(ctx, *du, edges.sources, *dx);
  if (dy) add_up(ctx, *dv, edges.targets, *dy);
}

}  // namespace nvgpu
