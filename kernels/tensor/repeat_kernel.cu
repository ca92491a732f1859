#include "headers/math/min_max_kernel.h"
#include "headers/math/searchsorted_kernel.h"
#include "headers/tensor/creation_kernel.h"
#include "headers/tensor/repeat_kernel.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/indexing.h"
#include "kernels/primitives/running_sum.h"
#include "kernels/primitives/sum_to.h"

namespace nvgpu {
namespace {

// Views of the original and of its copies with more axes, along which one broadcasts to the other.
struct Broadcast {
  View original, copies;
};

Broadcast as_tiles(const View& original, const View& copies) {
  const Dims tile = join(Dims::filled(copies.rank() - original.rank(), 1), original.shape);
  Dims one, all;
  for (int axis = 0; axis < copies.rank(); ++axis) {
    one = join(one, {1, tile[axis]});
    all = join(all, {copies.shape[axis] / tile[axis], tile[axis]});
  }
  return {original.reshape(one), copies.reshape(all)};
}

Broadcast as_runs(const View& original, const View& copies, int axis) {
  Dims shape = original.shape;
  shape.insert(axis + 1, copies.shape[axis] / original.shape[axis]);
  return {original.unsqueeze(axis + 1), copies.reshape(shape)};
}

View along_axis(const View& vector, int axis, int rank) {
  return vector.reshape(Dims::filled(rank, 1).with(axis, vector.numel()));
}

// Each i, counts[i] times over. This waits for the device, unless the caller knows the total.
View repeated_positions(Context& ctx, const View& counts, std::optional<int64_t> total = {}) {
  if (counts.empty()) return ctx.scratch(DType::kInt64, {0});
  const View ends = ctx.scratch(DType::kInt64, counts.shape);
  running_sum(ctx, counts, 0, ends);
  if (!total) {
    const auto [least, greatest] = ops::integer_range(ctx, counts);
    require(least >= 0, "a count is ", least, ", and none may be negative");
    require(greatest <= INT64_MAX / size_of(ends.dtype) / counts.numel(), "a count is ", greatest,
            ", and the result would be too large");
    total = ctx.download(ends.as<int64_t>() + ends.numel() - 1);
  }
  const View slots = ctx.scratch(DType::kInt64, {*total});
  const View positions = ctx.scratch(DType::kInt64, {*total});
  ops::arange(ctx, 0, 1, slots);
  ops::searchsorted(ctx, ends, slots, /*right=*/true, positions);
  return positions;
}

}  // namespace

void ops::tile(Context& ctx, const View& x, const View& out) {
  if (out.empty()) return;
  const auto [original, copies] = as_tiles(x, out);
  copy(ctx, original, copies);
}

void ops::tile_grad(Context& ctx, const View& dout, const View& dx) {
  if (dout.empty()) return fill(ctx, 0, dx);
  const auto [original, copies] = as_tiles(dx, dout);
  sum_to(ctx, copies, original);
}

void ops::repeat_interleave(Context& ctx, const View& x, int axis, const View& out) {
  if (out.empty()) return;
  const auto [original, copies] = as_runs(x, out, axis);
  copy(ctx, original, copies);
}

void ops::repeat_interleave_grad(Context& ctx, const View& dout, int axis, const View& dx) {
  if (dout.empty()) return fill(ctx, 0, dx);
  const auto [original, copies] = as_runs(dx, dout, axis);
  sum_to(ctx, copies, original);
}

void ops::repeat_by_counts(Context& ctx, const View& x, const View& counts, int axis,
                           const LateOutput& out) {
  const View sources = repeated_positions(ctx, counts);
  gather(ctx, x, axis, along_axis(sources, axis, x.rank()),
         out.allocate(x.shape.with(axis, sources.numel())));
}

void ops::repeat_by_counts_grad(Context& ctx, const View& dout, const View& counts, int axis,
                                const View& dx) {
  const View sources = repeated_positions(ctx, counts, dout.shape[axis]);
  scatter(ctx, constant(ctx, 0, dx.dtype), axis, along_axis(sources, axis, dx.rank()), dout,
          ScatterMode::kAdd, dx);
}

}  // namespace nvgpu
