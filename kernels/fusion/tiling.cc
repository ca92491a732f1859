#include "kernels/fusion/tiling.h"

#include <algorithm>

#include "kernels/device/fusion/arguments.h"

namespace nvgpu::fusion {
namespace {

constexpr Tile kLarge{32, 32, 1, 12}, kNarrow{32, 16, 1, 16}, kSmall{16, 16, 2, 16};
// A block's warps along the rows, and the shift for those along the columns.
constexpr std::pair<int, int> kArrangements[] = {{1, 0}, {2, 0}, {1, 1}, {2, 1}, {4, 0}, {1, 2}};
constexpr int kFewestWarps = 4;

// In microseconds, fitted to the layers of five models on an H200. Its choices took 3% longer than
// the best ones.
double expected_time(const ProductSize& size, const Tiling& tiling, int sm_count) {
  // What a multiprocessor's units are busy for, and then what one warp waits for.
  constexpr double kProducts = 0.014, kSplitting = 0.011, kLoading = 0.044, kEpilogue = 0.49,
                   kSharing = 0.031;
  constexpr double kStart = 1.15, kStep = 0.29, kStepOfArea = 0.079, kPiece = 0.068;
  const Tile& tile = tiling.tile;
  const double area = tile.rows * tile.columns / 1024.0, slices = 1 << tiling.depth_shift;
  const int64_t steps = ceil_div(size.depth * size_of(size.dtype), kStepBytes);
  const int64_t down = std::min<int64_t>(tiling.row_warps, ceil_div(size.rows, tile.rows));
  const int64_t across =
      std::min<int64_t>(1 << tiling.column_shift, ceil_div(size.columns, tile.columns));
  const int64_t blocks_each = ceil_div(tiling.blocks(size), sm_count);

  const double step = kProducts * area + kSplitting * (tile.rows + tile.columns) / 64;
  const double block = down * across * (steps * step + kEpilogue * area + kSharing * slices) +
                       steps * kLoading * (down * tile.rows + across * tile.columns) / 64;
  const double warp = kStart +
                      ceil_div(steps, 1 << tiling.depth_shift) * (kStep + kStepOfArea * area) +
                      kPiece * std::max(8 * area / slices, 1.0);
  return blocks_each * block + ceil_div(blocks_each, tile.most_warps / tiling.warps()) * warp;
}

std::pair<double, Tiling> best_for(const ProductSize& size, const Tile& tile, int sm_count) {
  std::pair<double, Tiling> best{1e300, {}};
  for (const auto& [row_warps, column_shift] : kArrangements) {
    for (Tiling tiling{tile, row_warps, column_shift, 0}; tiling.warps() <= tile.most_warps;
         ++tiling.depth_shift) {
      if (tiling.warps() < kFewestWarps) continue;
      const double time = expected_time(size, tiling, sm_count);
      if (time < best.first) best = {time, tiling};
    }
  }
  return best;
}

}  // namespace

int64_t Tiling::column_blocks(const ProductSize& size) const {
  return ceil_div(size.columns, tile.columns << column_shift);
}

int64_t Tiling::blocks(const ProductSize& size) const {
  return ceil_div(size.rows, tile.rows * row_warps) * size.parts * column_blocks(size);
}

bool library_is_faster(const ProductSize& size, int architecture) {
  // Below these a product waits for its launch or for memory, and its epilogue is what counts.
  constexpr int64_t kManyProducts = 1 << 28, kLongSum = 128;
  const int64_t products = size.rows * size.columns * size.depth * size.parts;
  if (products <= kManyProducts || size.depth <= kLongSum) return false;
  // Only the cards for data centres have tensor cores that outrun three times their float units.
  if (size.splits) return architecture % 10 != 0 || architecture > 100;
  return size.is_matmul && products > 4 * kManyProducts;
}

std::pair<Tiling, Tiling> tilings_for(const ProductSize& size, int sm_count) {
  const Tile& large = size.columns <= kNarrow.columns ? kNarrow : kLarge;
  const auto [large_time, large_tiling] = best_for(size, large, sm_count);
  const auto [small_time, small_tiling] = best_for(size, kSmall, sm_count);
  if (large_time < small_time) return {large_tiling, small_tiling};
  return {small_tiling, large_tiling};
}

}  // namespace nvgpu::fusion
