#include "kernels/primitives/plans/reduce_plan.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <vector>

#include "kernels/device/sizes.h"
#include "kernels/primitives/copy.h"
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

// What the layouts of all the inputs allow.
struct Layouts {
  // Every run of neighbours along a row, or across the columns, is made of aligned packs.
  bool rows_in_packs = true, columns_in_packs = true;
  // Each row is one dense run, and starts equally far from a pack boundary in every input.
  bool rows_start_alike = true;
  bool aligned_dense_matrices = true;

  void consider(const ReduceInput& input, const View& view, const View& first, int64_t outputs,
                int lanes) {
    const Offsets &kept = input.kept, &reduced = input.reduced;
    const int pack_bytes = size_of(view.dtype) * lanes;
    const bool aligned = view.is_aligned_to(pack_bytes) && kept.outer_strides_divide_by(lanes) &&
                         reduced.outer_strides_divide_by(lanes);
    rows_in_packs &= aligned && reduced.inner_stride() == 1 && reduced.inner_size() % lanes == 0 &&
                     kept.inner_stride() % lanes == 0;
    columns_in_packs &= aligned && kept.inner_stride() == 1 && kept.inner_size() % lanes == 0 &&
                        reduced.inner_stride() % lanes == 0;
    rows_start_alike &= reduced.rank() == 1 && reduced.inner_stride() == 1 &&
                        view.strides == first.strides &&
                        (view.as<char>() - first.as<char>()) % pack_bytes == 0;
    aligned_dense_matrices &= aligned && kept.rank() == 1 && kept.inner_stride() == 1 &&
                              reduced.rank() == 1 && reduced.inner_stride() == outputs;
  }
};

// The threads that share a row. Each pays for combining with the others, so a row gets no more
// than a warp unless the device needs them to be full.
int row_width(const Context& ctx, int64_t rows, int64_t loads) {
  const int64_t to_fill = ceil_div(int64_t{ctx.sm_count} * kBlocksPerSm * kBlockSize, rows);
  const int widest = std::max(power_of_two_covering(to_fill, kBlockSize), kWarpSize);
  const int width = power_of_two_covering(loads / kReduceUnroll, widest);
  // Loads that do not fill a round are waited for one by one.
  return width > kWarpSize && width * kReduceUnroll > loads ? width / 2 : width;
}

void plan_rows(const Context& ctx, ReducePlan& plan, const Layouts& layouts, int lanes) {
  // One dense run may start anywhere, since the kernel peels its ends.
  plan.packed = layouts.rows_in_packs || (layouts.rows_start_alike && plan.length >= 8 * lanes);
  const int64_t loads = plan.packed ? ceil_div(plan.length, lanes) : plan.length;
  plan.width = row_width(ctx, plan.outputs, loads);
  deal_out(ctx, plan, ceil_div(plan.outputs, kBlockSize / plan.width),
           loads / (plan.width * kReduceUnroll));
}

void plan_columns(const Context& ctx, ReducePlan& plan, const Layouts& layouts, int lanes) {
  // Folding multiplies the partial results, which only a tall matrix repays.
  const int fold = lanes / std::gcd<int64_t>(plan.outputs, lanes);
  if (layouts.aligned_dense_matrices && plan.length >= 64 * fold) plan.fold = fold;
  plan.packed = plan.fold > 1 || layouts.columns_in_packs;
  const int64_t packs = ceil_div(plan.outputs * plan.fold, lanes);
  const int64_t rows = ceil_div(plan.length, plan.fold);
  const int tallest = power_of_two_covering(rows / (4 * kReduceUnroll), kBlockSize / kWarpSize);
  plan.width = power_of_two_covering(packs, kBlockSize / tallest);
  // Each block ends by combining its rows through shared memory, so it should be long.
  deal_out(ctx, plan, ceil_div(packs, plan.width),
           rows / (kBlockSize / plan.width * kReduceUnroll * 2));
}

}  // namespace

ReducePlan plan_reduce(Context& ctx, std::initializer_list<const View*> views, const View& out,
                       int lanes, bool in_order, ReduceInput* inputs) {
  const int count = views.size();
  Dims shape = views.begin()[0]->shape;
  for (int k = 1; k < count; ++k) shape = broadcast_shapes(shape, views.begin()[k]->shape);

  std::vector<View> kept, reduced;
  kept.reserve(count + 1);
  for (const View* view : views) kept.push_back(unaliased(ctx, *view, out).broadcast_to(shape));
  reduced = kept;
  kept.push_back(out.broadcast_to(shape));
  const int added = shape.size() - out.rank();
  for (int axis = 0; axis < shape.size(); ++axis) {
    const bool is_reduced = axis < added || out.shape[axis - added] != shape[axis];
    for (View& view : is_reduced ? kept : reduced) view.shape[axis] = 1;
  }
  simplify_together(kept.data(), count + 1);
  if (!in_order) simplify_together(reduced.data(), count);

  ReducePlan plan{};
  plan.outputs = out.numel();
  plan.length = reduced[0].numel();
  plan.out = Offsets(kept.back());
  plan.fold = 1;
  Layouts layouts;
  for (int k = 0; k < count; ++k) {
    inputs[k] = {kept[k].data, Offsets(kept[k]), Offsets(reduced[k])};
    layouts.consider(inputs[k], kept[k], kept[0], plan.outputs, lanes);
  }
  plan.by_column =
      plan.outputs > 1 && (plan.length <= 1 || std::abs(inputs[0].kept.inner_stride()) <
                                                   std::abs(inputs[0].reduced.inner_stride()));
  (plan.by_column ? plan_columns : plan_rows)(ctx, plan, layouts, lanes);
  return plan;
}

}  // namespace nvgpu
