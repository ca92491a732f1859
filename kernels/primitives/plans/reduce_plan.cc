#include "kernels/primitives/plans/reduce_plan.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "kernels/primitives/base/sizes.h"
#include "kernels/primitives/plans/loop_plan.h"

namespace nvgpu {
namespace {

// Two waves of resident blocks, which evens out their finishing times.
constexpr int kBlocksPerSm = 16;
// A split costs a second launch, so each must give its threads this many rounds of loads.
constexpr int kLeastRoundsPerSplit = 2;

int choose_splits(const Context& ctx, int64_t blocks, int64_t rounds) {
  const int64_t wanted = ctx.sm_count * kBlocksPerSm / blocks;
  return static_cast<int>(std::max<int64_t>(std::min(wanted, rounds / kLeastRoundsPerSplit), 1));
}

void deal_out(const Context& ctx, ReducePlan& plan, int64_t blocks, int64_t rounds) {
  if (blocks > INT32_MAX) fail(ErrorKind::kUnsupported, plan.outputs, " outputs are too many");
  plan.splits = choose_splits(ctx, blocks, rounds);
  plan.blocks_per_split = FastDivisor(blocks);
}

void plan_rows(const Context& ctx, ReducePlan& plan, bool aligned, int lanes) {
  // One dense run may start anywhere, since the kernel peels its ends. Several must line up.
  const bool runs_line_up = aligned && plan.reduced.inner_size() % lanes == 0 &&
                            plan.reduced.outer_strides_divide_by(lanes) &&
                            plan.kept.inner_stride() % lanes == 0 &&
                            plan.kept.outer_strides_divide_by(lanes);
  const bool worth_peeling = plan.reduced.rank() == 1 && plan.length >= 8 * lanes;
  plan.packed = plan.reduced.inner_stride() == 1 && (runs_line_up || worth_peeling);

  const int64_t loads = plan.packed ? ceil_div(plan.length, lanes) : plan.length;
  // With rows enough for every warp of the device, a row needs no barrier.
  const bool many_rows = plan.outputs >= int64_t{ctx.sm_count} * kBlocksPerSm * 16;
  plan.width = power_of_two_covering(loads / kReduceUnroll, many_rows ? kWarpSize : kBlockSize);
  deal_out(ctx, plan, ceil_div(plan.outputs, kBlockSize / plan.width),
           loads / (plan.width * kReduceUnroll));
}

void plan_columns(const Context& ctx, ReducePlan& plan, bool aligned, int lanes) {
  const bool dense_matrix = plan.kept.rank() == 1 && plan.kept.inner_stride() == 1 &&
                            plan.reduced.rank() == 1 && plan.reduced.inner_stride() == plan.outputs;
  // Folding multiplies the partial results, which only a tall matrix repays.
  const int fold = lanes / std::gcd<int64_t>(plan.outputs, lanes);
  if (aligned && dense_matrix && plan.length >= 64 * fold) plan.fold = fold;

  plan.packed =
      plan.fold > 1 ||
      (aligned && plan.kept.inner_stride() == 1 && plan.kept.inner_size() % lanes == 0 &&
       plan.kept.outer_strides_divide_by(lanes) && plan.reduced.inner_stride() % lanes == 0 &&
       plan.reduced.outer_strides_divide_by(lanes));
  const int64_t packs = ceil_div(plan.outputs * plan.fold, lanes);
  const int64_t rows = ceil_div(plan.length, plan.fold);
  const int tallest = power_of_two_covering(rows / (4 * kReduceUnroll), kBlockSize / kWarpSize);
  plan.width = power_of_two_covering(packs, kBlockSize / tallest);
  // Each block ends by combining its rows through shared memory, so it should be long.
  deal_out(ctx, plan, ceil_div(packs, plan.width),
           rows / (kBlockSize / plan.width * kReduceUnroll * 2));
}

}  // namespace

ReducePlan plan_reduce(const Context& ctx, const View& in, const View& out, int lanes,
                       bool in_order) {
  const int added = in.rank() - out.rank();
  View kept[] = {in, out.broadcast_to(in.shape)}, reduced = in;
  for (int axis = 0; axis < in.rank(); ++axis) {
    if (axis < added || out.shape[axis - added] != in.shape[axis]) {
      kept[0].shape[axis] = kept[1].shape[axis] = 1;
    } else {
      reduced.shape[axis] = 1;
    }
  }
  simplify_together(kept, 2);
  if (!in_order) simplify_together(&reduced, 1);

  ReducePlan plan{};
  plan.outputs = out.numel();
  plan.length = reduced.numel();
  plan.kept = Offsets(kept[0]);
  plan.out = Offsets(kept[1]);
  plan.reduced = Offsets(reduced);
  plan.fold = 1;
  plan.by_column = plan.outputs > 1 &&
                   (plan.length <= 1 ||
                    std::abs(plan.kept.inner_stride()) < std::abs(plan.reduced.inner_stride()));
  const bool aligned = in.is_aligned_to(size_of(in.dtype) * lanes);
  (plan.by_column ? plan_columns : plan_rows)(ctx, plan, aligned, lanes);
  return plan;
}

}  // namespace nvgpu
