#include "kernels/device/group.cuh"
#include "kernels/primitives/sort/sort_keys.cuh"
#include "kernels/primitives/sort/sort_tile.cuh"

namespace nvgpu::sorting {
namespace {

// Ranking candidates takes quadratic time, and beyond this many it is faster to sort the tile.
constexpr int kMaxCandidates = 2 * kBlockSize;

// Leaves the smallest in lane 0.
template <class Entry>
__device__ Entry warp_sort(Entry own) {
#pragma unroll
  for (int run = 2; run <= kWarpSize; run *= 2) {
#pragma unroll
    for (int distance = run / 2; distance > 0; distance /= 2) {
      const Entry other = shuffle_xor(own, distance == run / 2 ? run - 1 : distance);
      if ((other < own) == !(threadIdx.x & distance)) own = other;
    }
  }
  return own;
}

// A bound that at least `wanted` of the tile's entries do not exceed, and usually not many more:
// each warp vouches for its share with the best entries of as many threads.
template <class Entry>
__device__ Entry bound_of_best(const Tile<Entry>& tile, int wanted) {
  Entry best = tile.items[0];
#pragma unroll
  for (const Entry item : tile.items) best = item < best ? item : best;
  best = warp_sort(best);

  __shared__ Entry bounds[kWarps];
  if (threadIdx.x % kWarpSize == (wanted - 1u) / kWarps) bounds[threadIdx.x / kWarpSize] = best;
  __syncthreads();
  Entry bound = 0;
#pragma unroll
  for (const Entry own : bounds) bound = own > bound ? own : bound;
  return bound;
}

// Calls deliver(rank, entry) for the `wanted` best, unless too many entries are within the bound.
template <class Entry, class Deliver>
__device__ bool try_ranking(const Tile<Entry>& tile, int size, int wanted, Deliver deliver) {
  __shared__ Entry candidates[kMaxCandidates];
  __shared__ int found;
  if (threadIdx.x == 0) found = 0;
  const Entry bound = bound_of_best(tile, wanted);
#pragma unroll
  for (int i = 0; i < kItems; ++i) {
    if (tile.items[i] > bound || tile.slot(i) >= size) continue;
    const int index = atomicAdd(&found, 1);
    if (index < kMaxCandidates) candidates[index] = tile.items[i];
  }
  __syncthreads();

  const int count = found;
  if (count > kMaxCandidates) return false;
  for (int own = threadIdx.x; own < count; own += kBlockSize) {
    const Entry entry = candidates[own];
    int rank = 0;
#pragma unroll 8
    for (int other = 0; other < count; ++other) rank += candidates[other] < entry;
    if (rank < wanted) deliver(rank, entry);
  }
  return true;
}

// How many of a row's entries are left when each tile has kept its best.
constexpr int64_t survivors_of(int64_t length, int64_t kept) {
  const int64_t rest = length % kTileSize;
  return length / kTileSize * kept + (rest < kept ? rest : kept);
}

// Reads rows of `length` entries, or the elements if there are none yet. Without `survivors`, a
// row is one tile and its best are the result.
template <class R>
__global__ void __launch_bounds__(kBlockSize)
    select_kernel(R rows, const typename R::Entry* entries, int64_t length,
                  typename R::Entry* survivors) {
  using Entry = typename R::Entry;
  const TilePlace place = tile_place(length);
  Tile<Entry> tile;
  if (entries) {
    entries += place.row * length + place.first;
#pragma unroll
    for (int i = 0; i < kItems; ++i) {
      tile.items[i] = tile.slot(i) < place.size ? entries[tile.slot(i)] : R::kPadding;
    }
  } else {
    load_elements(rows, place, tile);
  }

  const int wanted = min(static_cast<int>(rows.kept), place.size);
  const int64_t start =
      place.row * survivors_of(length, rows.kept) + survivors_of(place.first, rows.kept);
  const auto deliver = [&](int rank, Entry entry) {
    if (survivors) {
      survivors[start + rank] = entry;
    } else {
      rows.store(place.row, rank, entry);
    }
  };
  if (wanted <= kBlockSize && try_ranking(tile, place.size, wanted, deliver)) return;
  tile.sort(kTileBits);
#pragma unroll
  for (int i = 0; i < kMaxSelected / kBlockSize; ++i) {
    if (tile.slot(i) < wanted) deliver(tile.slot(i), tile.items[i]);
  }
}

template <class R>
void select_from_rows(Context& ctx, const R& rows) {
  using Entry = typename R::Entry;
  const Entry* entries = nullptr;
  int64_t length = rows.length;
  while (length > kTileSize) {
    const int64_t left = survivors_of(length, rows.kept);
    Entry* const survivors = ctx.scratch_array<Entry>(rows.count * left);
    launch(ctx, select_kernel<R>, {rows.count * ceil_div(length, kTileSize)}, rows, entries, length,
           survivors);
    entries = survivors;
    length = left;
  }
  launch(ctx, select_kernel<R>, {rows.count}, rows, entries, length, nullptr);
}

}  // namespace

void select_best(Context& ctx, const Task& task) {
  dispatch_rows(task, [&](const auto& rows) { select_from_rows(ctx, rows); });
}

}  // namespace nvgpu::sorting
