#include <algorithm>
#include <utility>

#include "kernels/device/group.cuh"
#include "kernels/primitives/sort/sort_keys.cuh"
#include "kernels/primitives/sort/sort_tile.cuh"

namespace nvgpu::sorting {
namespace {

// A block takes as many rows as fit a tile, each padded to 2^run_bits slots.
template <class R>
__global__ void __launch_bounds__(kBlockSize) short_rows_kernel(R rows, int run_bits) {
  const int64_t first_row = int64_t{blockIdx.x} << (kTileBits - run_bits);
  const int row_count = min(rows.count - first_row, int64_t{kTileSize});
  const int length = rows.length, kept = rows.kept, last_in_run = (1 << run_bits) - 1;
  const auto* const elements = rows.elements + first_row * length;

  Tile<typename R::Entry> tile;
  typename R::Key bits[kItems];
#pragma unroll
  for (int i = 0; i < kItems; ++i) {
    const int row = tile.slot(i) >> run_bits, position = tile.slot(i) & last_in_run;
    bits[i] = row < row_count && position < length ? elements[row * length + position] : 0;
  }
#pragma unroll
  for (int i = 0; i < kItems; ++i) {
    const int position = tile.slot(i) & last_in_run;
    tile.items[i] = position < length ? rows.entry(bits[i], position) : R::kPadding;
  }
  tile.sort(run_bits);
#pragma unroll
  for (int i = 0; i < kItems; ++i) {
    const int row = tile.slot(i) >> run_bits, rank = tile.slot(i) & last_in_run;
    if (row < row_count && rank < kept) rows.store(first_row + row, rank, tile.items[i]);
  }
}

template <class R>
__global__ void __launch_bounds__(kBlockSize) first_runs_kernel(R rows, typename R::Entry* runs) {
  const TilePlace place = tile_place(rows.length);
  Tile<typename R::Entry> tile;
  load_elements(rows, place, tile);
  tile.sort(kTileBits);
  store_entries(tile, runs + place.row * rows.length + place.first, place.size);
}

// How many of the first `rank` entries of two merged runs come from `a`. A warp tries 32 answers
// at once, since each try waits for memory.
template <class Entry>
__device__ int64_t share_of_first(const Entry* a, int64_t a_size, const Entry* b, int64_t b_size,
                                  int64_t rank) {
  int64_t low = max(rank - b_size, int64_t{0}), high = min(rank, a_size);
  while (low < high) {
    const int64_t step = ceil_div(high - low, kWarpSize);
    const int64_t tried = low + threadIdx.x % kWarpSize * step;
    const bool is_taken = tried < high && a[tried] < b[rank - 1 - tried];
    const int taken = __popc(__ballot_sync(kWholeWarp, is_taken));
    high = min(high, low + taken * step);
    if (taken > 0) low += (taken - 1) * step + 1;
  }
  return low;
}

// A block makes one tile of the merger of two runs. Without `merged`, that is the result.
template <class R>
__global__ void __launch_bounds__(kBlockSize)
    merge_kernel(R rows, const typename R::Entry* runs, int64_t run_size,
                 typename R::Entry* merged) {
  const TilePlace place = tile_place(rows.length);
  if (!merged && place.first >= rows.kept) return;
  const int64_t rank = place.first & (2 * run_size - 1), start = place.first - rank;
  const int64_t a_size = min(run_size, rows.length - start);
  const int64_t b_size = min(run_size, rows.length - start - a_size);
  const auto* const a = runs + place.row * rows.length + start;
  const auto* const b = a + a_size;

  __shared__ int64_t shares[2];  // at the tile's start and at its end
  if (const int warp = threadIdx.x / kWarpSize; warp < 2) {
    const int64_t share = share_of_first(a, a_size, b, b_size, rank + warp * place.size);
    if (threadIdx.x % kWarpSize == 0) shares[warp] = share;
  }
  __syncthreads();

  const int from_a = shares[1] - shares[0], from_b = place.size - from_a;
  const auto* const rising = a + shares[0];
  const auto* const falling = b + (rank - shares[0]);
  Tile<typename R::Entry> tile;
#pragma unroll
  for (int i = 0; i < kItems; ++i) {
    const int slot = tile.slot(i), from_end = kTileSize - 1 - slot;
    const auto* const source = slot < from_a ? rising + slot : falling + from_end;
    tile.items[i] = slot < from_a || from_end < from_b ? *source : R::kPadding;
  }
  tile.merge();
  if (merged) {
    store_entries(tile, merged + place.row * rows.length + place.first, place.size);
  } else {
    store_results(tile, rows, place);
  }
}

template <class R>
void merge_sort_rows(Context& ctx, const R& rows) {
  if (rows.length <= kTileSize) {
    const int run_size = power_of_two_covering(rows.length, kTileSize);
    return launch(ctx, short_rows_kernel<R>, {ceil_div(rows.count, kTileSize / run_size)}, rows,
                  __builtin_ctz(run_size));
  }
  const LaunchShape tiles{rows.count * ceil_div(rows.length, kTileSize)};
  auto* runs = ctx.scratch_array<typename R::Entry>(rows.count * rows.length);
  auto* spare = ctx.scratch_array<typename R::Entry>(rows.count * rows.length);
  launch(ctx, first_runs_kernel<R>, tiles, rows, runs);
  for (int64_t run_size = kTileSize; run_size < rows.length; run_size *= 2) {
    const bool is_last = 2 * run_size >= rows.length;
    launch(ctx, merge_kernel<R>, tiles, rows, runs, run_size, is_last ? nullptr : spare);
    std::swap(runs, spare);
  }
}

}  // namespace

void merge_sort(Context& ctx, const Task& task) {
  dispatch_rows(task, [&](const auto& rows) { merge_sort_rows(ctx, rows); });
}

}  // namespace nvgpu::sorting
