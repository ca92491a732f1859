#include "headers/math/sum_kernel.h"
#include "headers/tensor/unique_kernel.h"
#include "kernels/primitives/compact.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/indexing.h"
#include "kernels/primitives/map.cuh"
#include "kernels/primitives/running_sum.h"
#include "kernels/primitives/sort.h"

namespace nvgpu {
namespace {

// Joins two ranks into one key or, with a weight of -1, subtracts.
struct WeightedSum {
  static constexpr int kLanes = 1;
  int64_t weight;
  __device__ int64_t operator()(int64_t a, int64_t b) const { return a * weight + b; }
};

// Two ranks among more slices than this do not fit one key.
constexpr int64_t kMaxSlices = int64_t{1} << 31;

// Numbers the runs along the last axis from 0.
View run_numbers(Context& ctx, const View& starts) {
  const int axis = starts.rank() - 1;
  const View numbers = converted(ctx, starts, DType::kInt64);
  fill(ctx, 0, numbers.select(axis, 0));
  running_sum(ctx, numbers, axis, numbers);
  return numbers;
}

// A matrix with a column for each slice along the axis.
View slices_as_columns(Context& ctx, const View& x, int axis) {
  const int64_t count = x.shape[axis];
  return reshaped(ctx, x.move_axis(axis, x.rank() - 1), {x.numel() / count, count});
}

// One key for each column, in the same order as the columns are. Each round replaces the elements
// by their ranks within their row and joins pairs of rows, so tall columns take few rounds.
View keys_of_columns(Context& ctx, View rows) {
  const int64_t count = rows.shape[1];
  while (rows.shape[0] > 1) {
    require(count <= kMaxSlices, "cannot compare ", count, " slices");
    const Sorted order = sorted(ctx, rows, 1);
    const View ranks = ctx.scratch(DType::kInt64, rows.shape);
    unsort(ctx, run_numbers(ctx, run_starts(ctx, order.values, 1)), order.positions, 1, ranks);
    const int64_t pairs = ranks.shape[0] / 2;
    const View leading = ranks.slice(0, 0, pairs, 2);
    map_as<int64_t, int64_t, int64_t>(ctx, WeightedSum{count}, leading, leading,
                                      ranks.slice(0, 1, pairs, 2));
    rows = ranks.slice(0, 0, ceil_div(ranks.shape[0], 2), 2);
  }
  return rows.select(0, 0);
}

// `starts` marks the first of each run of equal slices, when they are taken in `order`.
void deliver_runs(Context& ctx, const View& x, int axis, const View& starts,
                  const OptionalView& order, const ops::UniqueOutputs& outputs) {
  const View firsts = nonzero_positions(ctx, starts);
  const int64_t runs = firsts.numel();
  View origins = firsts;
  if (order) {
    origins = ctx.scratch(DType::kInt64, {runs});
    gather(ctx, *order, 0, firsts, origins);
  }
  const View values = outputs.values->allocate(x.shape.with(axis, runs));
  gather(ctx, x, axis, origins.reshape(Dims::filled(x.rank(), 1).with(axis, runs)), values);

  if (outputs.first_positions) copy(ctx, origins, outputs.first_positions->allocate({runs}));
  if (outputs.inverse) {
    const View inverse = outputs.inverse->allocate(starts.shape);
    const View numbers = converted(ctx, run_numbers(ctx, starts), inverse.dtype);
    order ? unsort(ctx, numbers, *order, 0, inverse) : copy(ctx, numbers, inverse);
  }
  if (outputs.counts) {
    const View ends = ctx.scratch(DType::kInt64, {runs});
    copy(ctx, firsts.slice(0, 1, runs - 1), ends.slice(0, 0, runs - 1));
    fill(ctx, starts.numel(), ends.select(0, runs - 1));
    map_as<int64_t, int64_t, int64_t>(ctx, WeightedSum{-1}, ends, firsts, ends);
    copy(ctx, ends, outputs.counts->allocate({runs}));
  }
}

void deliver_nothing(const View& x, const ops::UniqueOutputs& outputs) {
  outputs.values->allocate(x.shape);
  for (const LateOutput* output : {outputs.first_positions, outputs.inverse, outputs.counts}) {
    if (output) output->allocate({0});
  }
}

}  // namespace

void ops::unique(Context& ctx, const View& x, int axis, const UniqueOutputs& outputs) {
  if (x.empty()) return deliver_nothing(x, outputs);
  const Sorted keys = sorted(ctx, keys_of_columns(ctx, slices_as_columns(ctx, x, axis)), 0);
  deliver_runs(ctx, x, axis, run_starts(ctx, keys.values, 0), keys.positions, outputs);
}

void ops::unique_consecutive(Context& ctx, const View& x, int axis, const UniqueOutputs& outputs) {
  if (x.empty()) return deliver_nothing(x, outputs);
  const View starts = ctx.scratch(DType::kBool, {1, x.shape[axis]});
  any(ctx, run_starts(ctx, slices_as_columns(ctx, x, axis), 1), starts);
  deliver_runs(ctx, x, axis, starts.flatten(), std::nullopt, outputs);
}

}  // namespace nvgpu
