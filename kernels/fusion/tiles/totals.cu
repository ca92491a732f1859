// Adds up the partial sums that the blocks of a tiled kernel have left.

#include <algorithm>

#include "kernels/device/group.cuh"
#include "kernels/fusion/tiles/tiles.h"
#include "kernels/primitives/base/recording.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/launch.cuh"
#include "kernels/primitives/sum_to.h"

namespace nvgpu::fusion {
namespace {

// A sector of memory.
constexpr int kColumns = 8;
constexpr int kRowsOfAThread = 4;

struct Totals {
  const float* partial;
  float* targets[kMostTotals];
  int count, rows, columns, column_runs, width;
};

// A group of threads takes a run of columns of one total.
__global__ void __launch_bounds__(kBlockSize) totals_kernel(Totals job) {
  using Sums = Pack<float, kColumns>;
  const GroupPlace place = group_place(job.width);
  const int total = place.group / job.column_runs, first = place.group % job.column_runs * kColumns;
  const int count = total < job.count ? min(kColumns, job.columns - first) : 0;
  Sums sums{};
#pragma unroll kRowsOfAThread
  for (int row = place.lane; row < job.rows; row += job.width) {
    const int64_t start = (int64_t{total} * job.rows + row) * job.columns + first;
#pragma unroll
    for (int i = 0; i < kColumns; ++i) sums[i] += i < count ? job.partial[start + i] : 0;
  }
  sums = group_reduce(sums, job.width, [](Sums a, const Sums& b) {
#pragma unroll
    for (int i = 0; i < kColumns; ++i) a[i] += b[i];
    return a;
  });
#pragma unroll
  for (int i = 0; i < kColumns; ++i) {
    if (place.lane == 0 && i < count) job.targets[total][first + i] = sums[i];
  }
}

// In one launch, however many they are.
bool try_vectors(Context& ctx, const View& partial, const std::vector<View>& targets) {
  const auto is_plain = [&](const View& target) {
    return target.dtype == DType::kFloat32 && target.is_dense() &&
           target.numel() == partial.shape.back();
  };
  if (partial.rank() != 3 || !std::all_of(targets.begin(), targets.end(), is_plain)) return false;
  Totals job{};
  job.partial = partial.as<float>();
  for (const View& target : targets) job.targets[job.count++] = target.as<float>();
  job.rows = partial.shape[1], job.columns = partial.shape[2];
  job.column_runs = ceil_div(job.columns, kColumns);
  job.width = power_of_two_covering(ceil_div(job.rows, kRowsOfAThread), kBlockSize);
  launch(ctx, totals_kernel, {ceil_div(job.count * job.column_runs, kBlockSize / job.width)}, job);
  return true;
}

}  // namespace

void finish_totals(Context& ctx, const TileLayout& layout, const View& partial) {
  std::vector<View> targets;
  for (const Store& total : layout.totals) {
    const View kept = total.target.without_broadcast();
    const Dims groups = kept.shape.range(0, layout.group_axes);
    targets.push_back(kept.reshape(join(groups, {1, kept.shape.back()})));
  }
  const SideBySide branch(ctx, /*products=*/0, {partial}, targets);
  if (try_vectors(ctx, partial, targets)) return;
  if (targets.size() == 1 && targets[0].dtype == DType::kFloat32) {
    return sum_to(ctx, partial.select(0, 0), targets[0]);
  }
  const View sums = ctx.scratch(DType::kFloat32, join({partial.shape[0]}, targets[0].shape));
  sum_to(ctx, partial, sums);
  std::vector<View> sources;
  for (size_t i = 0; i < targets.size(); ++i) sources.push_back(sums.select(0, i));
  copy_each(ctx, sources, targets);
}

}  // namespace nvgpu::fusion
