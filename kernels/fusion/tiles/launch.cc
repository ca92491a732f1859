// Deals a layout's rows and columns out to threads, and launches its kernel.

#include <algorithm>
#include <numeric>

#include "kernels/fusion/tiles/tiles.h"

namespace nvgpu::fusion {
namespace {

// A narrow block has more rows, and so leaves fewer partial sums.
constexpr int kMostThreadsAcross = 64;
// Without totals: a block takes several turns only if this many are left for each multiprocessor.
constexpr int kBlocksToFill = 6, kMostTurns = 8;
// With totals: few blocks, in whole waves whether two or three fit on a multiprocessor.
constexpr int kFewBlocks = 2, kManyBlocks = 6, kTurnsWorthABlock = 8;

Way way_of(const View& view, int width) {
  if (view.strides.back() == 0 || view.shape.back() == 1) return Way::kSame;
  const int size = size_of(view.dtype), alignment = std::min(width * size, kPackBytes);
  const auto keeps_aligned = [&](int64_t stride) { return stride * size % alignment == 0; };
  const bool is_packed = view.strides.back() == 1 && view.is_aligned_to(alignment) &&
                         std::all_of(view.strides.begin(), view.strides.end() - 1, keeps_aligned);
  return is_packed ? Way::kPacked : Way::kStrided;
}

TileForm form_of(const TileLayout& layout) {
  const int64_t columns = layout.shape.back();
  const int width = std::gcd(columns, kMaxLanes);
  TileForm form{kMaxLanes / width, width, layout.shape.size() > 2 ? kRowAxes : 1, {}, {}, {}};
  while (layout.reduces_rows && form.packs * width * kBlockSize < columns) form.packs *= 2;
  for (const View& operand : layout.operands) {
    form.operands.push_back(way_of(operand, width));
    form.is_fixed.push_back(std::all_of(operand.strides.begin() + layout.group_axes,
                                        operand.strides.end() - 1,
                                        [](int64_t stride) { return stride == 0; }));
  }
  for (const Store& result : layout.results) form.results.push_back(way_of(result.target, width));
  return form;
}

Kernels::Key key_of(const Job& job, const TileLayout& layout, const TileForm& form) {
  Kernels::Key key = job.key({form.packs, form.width, form.axes, layout.reduces_rows});
  key.insert(key.end(), form.is_fixed.begin(), form.is_fixed.end());
  for (const auto* ways : {&form.operands, &form.results}) {
    for (const Way way : *ways) key.push_back(static_cast<int>(way));
  }
  return key;
}

TileTensor tensor_of(const View& view) {
  TileTensor tensor{view.data, {}, static_cast<int32_t>(view.strides.back())};
  std::copy_backward(view.strides.begin(), view.strides.end() - 1, std::end(tensor.row_strides));
  return tensor;
}

// Returns the number of blocks.
int64_t deal_out(const Context& ctx, const TileLayout& layout, const TileForm& form,
                 TileArguments& job) {
  const int axes = layout.shape.size() - 1;
  const int64_t groups = layout.shape.range(0, layout.group_axes).product();
  job.columns = layout.shape.back();
  job.rows_per_group = layout.shape.range(layout.group_axes, axes).product();
  for (int from_end = 1; from_end < kRowAxes; ++from_end) {
    const int64_t size = from_end <= axes ? layout.shape[axes - from_end] : 1;
    job.row_sizes[kRowAxes - 1 - from_end] = FastDivisor(size);
  }

  const int64_t threads_across = ceil_div(job.columns, form.packs * form.width);
  if (layout.reduces_rows) {
    job.width = power_of_two_covering(threads_across, kBlockSize);
    job.height = kBlockSize / job.width;
  } else {
    const int most = std::max(kMostThreadsAcross, kBlockSize / job.rows_per_group) / 2 * 2;
    const int64_t parts = ceil_div(threads_across, most);
    // An even number of packs ends on a whole sector of memory.
    job.width = parts == 1 ? threads_across : round_up(ceil_div(threads_across, parts), 2);
    job.height = std::min(kBlockSize / job.width, job.rows_per_group);
  }

  const int64_t column_blocks = ceil_div(threads_across, job.width), sets = groups * column_blocks;
  const int64_t turns_in_set = ceil_div(job.rows_per_group, job.height),
                turns = sets * turns_in_set;
  if (layout.totals.empty()) {
    job.turns = std::clamp<int64_t>(turns / (kBlocksToFill * ctx.sm_count), 1, kMostTurns);
  } else {
    const bool is_large = turns >= int64_t{kTurnsWorthABlock} * kManyBlocks * ctx.sm_count;
    const int64_t blocks = (is_large ? kManyBlocks : kFewBlocks) * ctx.sm_count;
    job.turns = ceil_div(turns_in_set, std::max<int64_t>(blocks / sets, 1));
  }
  job.turns = std::min<int64_t>(job.turns, turns_in_set);
  job.column_blocks = FastDivisor(column_blocks);
  job.row_blocks = FastDivisor(ceil_div(turns_in_set, job.turns));
  return sets * job.row_blocks.divisor();
}

}  // namespace

bool try_tiles(const Job& job, const TileLayout& layout) {
  const TileForm form = form_of(layout);
  const jit::Kernel& kernel =
      job.kernel(key_of(job, layout, form), [&] { return tile_source(job, layout, form); });
  if (!kernel.becomes_ready()) return false;

  TileArguments pass{};
  const int64_t blocks = deal_out(job.ctx, layout, form, pass);
  std::transform(layout.operands.begin(), layout.operands.end(), pass.operands, tensor_of);
  std::transform(layout.results.begin(), layout.results.end(), pass.results,
                 [](const Store& result) { return tensor_of(result.target); });
  const std::vector<float> numbers = job.numbers();
  std::copy(numbers.begin(), numbers.end(), pass.numbers);

  const int64_t totals = layout.totals.size();
  const Dims sums =
      join(layout.shape.range(0, layout.group_axes), {pass.row_blocks.divisor(), pass.columns});
  const View partial = job.ctx.scratch(DType::kFloat32, join({totals}, sums));
  pass.partial_sums = partial.as<float>(), pass.sums_per_total = sums.product();
  for (int i = 0; i < totals; ++i) {
    const int step = layout.totals[i].step;
    const bool is_mean = job.group.steps[step].kind == Step::Kind::kMean;
    pass.total_factors[i] = is_mean ? 1.0 * job.shapes[step].product() / layout.shape.product() : 1;
  }
  void* arguments[] = {&pass};
  kernel.launch(job.ctx, {blocks, pass.width * pass.height, 0, true}, arguments);
  if (totals > 0) finish_totals(job.ctx, layout, partial);
  return true;
}

}  // namespace nvgpu::fusion
