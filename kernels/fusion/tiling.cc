#include "kernels/fusion/tiling.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "kernels/device/fusion/arguments.h"

namespace nvgpu::fusion {
namespace {

constexpr Tile kLarge{32, 32, 1, 12}, kNarrow{32, 16, 2, 8}, kSmall{16, 16, 3, 16};

int64_t tile_count(const ProductSize& size, const Tile& tile) {
  return ceil_div(size.rows, tile.rows) * ceil_div(size.columns, tile.columns) * size.parts;
}

int64_t step_count(const ProductSize& size) {
  return ceil_div(size.depth * size_of(size.dtype), kStepBytes);
}

}  // namespace

bool library_is_faster(const ProductSize& size, int architecture) {
  // Below these a product waits for its launch or for memory, and its epilogue is what counts.
  constexpr int64_t kManyProducts = 1 << 28, kLongSum = 128;
  const int64_t products = size.rows * size.columns * size.depth * size.parts;
  if (products <= kManyProducts || size.depth <= kLongSum) return false;
  // Only the cards for data centres have tensor cores that outrun three times their float units.
  if (size.splits) return architecture % 10 != 0 || architecture > 100;
  return size.is_matmul && products > 4 * kManyProducts;
}

std::pair<Tile, Tile> tiles_for(const ProductSize& size, int sm_count) {
  const Tile large = size.columns <= kNarrow.columns ? kNarrow : kLarge;
  const int64_t tiles = tile_count(size, large);
  const bool fills = tiles >= sm_count * 2 / 3 && tiles * step_count(size) >= 16 * sm_count;
  return fills ? std::pair(large, kSmall) : std::pair(kSmall, large);
}

Warps warps_for(const ProductSize& size, const Tile& tile, int sm_count) {
  Warps warps{1, 0, 0};
  if (getenv("NVGPU_LOG"))
    printf("P %ld %ld %ld %ld\n", size.rows, size.columns, size.depth, size.parts),
  const int64_t tiles = tile_count(size, tile);
  while (2 * warps.count() <= tile.most_warps && (tiles << warps.depth_shift) < 6 * sm_count &&
         step_count(size) >> warps.depth_shift >= 3) {
    ++warps.depth_shift;
  }
  while (warps.count() < 4) {
    const bool widens = warps.column_shift == 0 && ceil_div(size.columns, tile.columns) % 2 == 0;
    widens ? ++warps.column_shift : warps.rows *= 2;
  }
  return warps;
}

}  // namespace nvgpu::fusion
