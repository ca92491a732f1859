#pragma once

// The scan of dense rows, in one pass over memory. All rows are treated as one sequence that
// restarts at each row's first element, so every length of row gets full warps and aligned packs.
//
// The sequence is cut into packs (a thread's), strips (a warp's) and tiles (a block's). The total
// of such a piece covers only its part of the row that it ends in. Combiners must be commutative.

#include <algorithm>

#include "kernels/primitives/copy.h"
#include "kernels/primitives/launch.cuh"
#include "kernels/primitives/plans/offsets.h"
#include "kernels/primitives/warp_scan.cuh"

namespace nvgpu::scanning {

// One warp scans the totals of a tile's strips.
constexpr int kStrips = kWarpSize;
constexpr int kPacksPerThread = kStrips * kWarpSize / kBlockSize;

template <class T>
constexpr int kStripSize = kWarpSize * kLanesOf<T>;
template <class T>
constexpr int kTileSize = kStrips * kStripSize<T>;

// A value that one block leaves for others; it starts as zeros. Each word carries its own mark of
// being written, so no fence is needed.
template <class A>
class Mailbox {
 public:
  __device__ void post(const A& value) {
    const auto parts = bit_cast<Pack<uint32_t, kParts>>(value);
#pragma unroll
    for (int i = 0; i < kParts; ++i) words_[i] = kWritten | parts[i];
  }

  __device__ A await() const {
    Pack<uint32_t, kParts> parts;
#pragma unroll
    for (int i = 0; i < kParts; ++i) {
      uint64_t word = words_[i];
      while (!(word & kWritten)) word = words_[i];
      parts[i] = word;
    }
    return bit_cast<A>(parts);
  }

 private:
  static constexpr int kParts = sizeof(A) / sizeof(uint32_t);
  static constexpr uint64_t kWritten = uint64_t{1} << 32;
  volatile uint64_t words_[kParts];
};

// The totals of tiles are the leaves of a tree in which a node has one child per lane.
constexpr int64_t tree_size(int64_t leaves) {
  int64_t size = 0;
  for (int64_t nodes = leaves; nodes > 1; nodes = ceil_div(nodes, kWarpSize)) size += nodes;
  return size;
}

// Posts this tile's total, and combines those from `first_tile` up to it. A node is posted by the
// last tile below it, so what is combined with what never depends on timing. A block only waits for
// earlier blocks, which have started before it.
template <class Op, class A>
__device__ A total_of_earlier_tiles(Mailbox<A>* level, uint32_t first_tile, A own, bool restarts) {
  const uint32_t lane = threadIdx.x;
  A earlier = Op::template identity<A>();
  bool posts = true;
  uint32_t node = blockIdx.x, first = first_tile;
#pragma unroll 1
  for (uint32_t nodes = gridDim.x; nodes > 1 && (posts || first < node);) {
    if (posts && lane == 0) level[node].post(restarts ? own : Op{}(earlier, own));
    const uint32_t sibling = node - node % kWarpSize + lane;
    const bool counts = first <= sibling && sibling < node;
    const A total = counts ? level[sibling].await() : Op::template identity<A>();
    earlier = Op{}(warp_reduce(total, kWarpSize, Op{}), earlier);

    posts = posts && node % kWarpSize == kWarpSize - 1;
    level += nodes;
    nodes = (nodes + kWarpSize - 1) / kWarpSize;
    node /= kWarpSize;
    first /= kWarpSize;
  }
  return earlier;
}

template <class T>
struct RowsJob {
  static constexpr int kLanes = kLanesOf<T>;

  const T* x;
  T* out;
  int64_t count, length;
  int step;  // 1, or -1 with the pointers at the last element
  bool is_aligned;
  // Within a tile, rows of two tiles look like all longer ones, and keep arithmetic in 32 bits.
  FastDivisor period;
  Mailbox<Compute<T>>* tree;  // null if no row crosses tiles

  __device__ bool is_whole_pack(int64_t first) const {
    return is_aligned && first + kLanes <= count;
  }

  __device__ Pack<T, kLanes> load(int64_t first) const {
    if (is_whole_pack(first)) return load_pack<kLanes>(x + first);
    Pack<T, kLanes> pack;
#pragma unroll
    for (int i = 0; i < kLanes; ++i) pack[i] = first + i < count ? x[(first + i) * step] : T{};
    return pack;
  }

  __device__ void store(int64_t first, const Pack<T, kLanes>& pack) const {
    if (is_whole_pack(first)) return store_pack(out + first, pack);
#pragma unroll
    for (int i = 0; i < kLanes; ++i) {
      if (first + i < count) out[(first + i) * step] = pack[i];
    }
  }
};

// Where the rows of one tile begin.
class RowStarts {
 public:
  template <class T>
  __device__ RowStarts(const RowsJob<T>& job, int64_t tile_start)
      : period_(job.period), before_tile_(job.tree ? tile_start % job.length : 0) {
    const int64_t to_next_row = min(job.length - before_tile_, int64_t{kTileSize<T>});
    const bool is_long = job.length > period_.divisor();
    phase_ = is_long && before_tile_ > 0 ? period_.divisor() - to_next_row : before_tile_;
  }

  // How many elements of its row precede the tile.
  __device__ int64_t before_tile() const { return before_tile_; }

  // The same for the element at `offset` in the tile, though a large number may come out smaller.
  __device__ uint32_t before(uint32_t offset) const {
    return phase_ + offset - period_.quotient(phase_ + offset) * period_.divisor();
  }

 private:
  FastDivisor period_;
  int64_t before_tile_;
  uint32_t phase_;
};

// Run by the first warp: replaces each strip's total by that of the earlier part of its first row.
template <class Op, class T>
__device__ void carry_into_strips(const RowsJob<T>& job, const RowStarts& starts,
                                  Compute<T>* strips) {
  using A = Compute<T>;
  constexpr uint32_t kSize = kStripSize<T>, kTile = kTileSize<T>;
  const uint32_t strip = threadIdx.x, offset = strip * kSize;
  const A through = warp_scan<Op>(strips[strip], starts.before(offset + kSize - 1) / kSize);
  A carry = shuffle_up(through, 1);
  if (strip == 0) carry = Op::template identity<A>();
  if (job.tree) {
    const A own = shuffle_words(
        through, [](uint32_t word) { return __shfl_sync(kWholeWarp, word, kStrips - 1); });
    const uint32_t first_tile = blockIdx.x - ceil_div(starts.before_tile(), kTile);
    const A earlier =
        total_of_earlier_tiles<Op>(job.tree, first_tile, own, starts.before(kTile - 1) < kTile);
    if (starts.before(offset) > offset) carry = Op{}(earlier, carry);
  }
  strips[strip] = carry;
}

template <class Op, class T>
__global__ void __launch_bounds__(kBlockSize) rows_kernel(const RowsJob<T> job) {
  using A = Compute<T>;
  constexpr uint32_t kLanes = kLanesOf<T>;
  __shared__ A strips[kStrips];
  const int64_t tile_start = int64_t{blockIdx.x} * kTileSize<T>;
  const uint32_t lane = threadIdx.x % kWarpSize, period = job.period.divisor();
  const auto pack_number = [](int p) { return p * kBlockSize + threadIdx.x; };

  Pack<T, kLanes> packs[kPacksPerThread];
#pragma unroll
  for (int p = 0; p < kPacksPerThread; ++p) {
    packs[p] = job.load(tile_start + pack_number(p) * kLanes);
  }
  const RowStarts starts(job, tile_start);

  // Calls use(i, running total) along a pack, and gives the number of elements before its last.
  const auto walk = [&](int p, A running, auto use) {
    uint32_t before = starts.before(pack_number(p) * kLanes);
#pragma unroll
    for (uint32_t i = 0; i < kLanes; ++i) {
      if (i > 0) before = before + 1 == period ? 0 : before + 1;
      const A value = widen(packs[p][i]);
      running = before == 0 ? value : Op{}(running, value);
      use(i, running);
    }
    return before;
  };

  A carries[kPacksPerThread];
#pragma unroll
  for (int p = 0; p < kPacksPerThread; ++p) {
    A total;
    const uint32_t before_last =
        walk(p, Op::template identity<A>(), [&](int, A running) { total = running; });
    total = warp_scan<Op>(total, before_last / kLanes);
    if (lane == kWarpSize - 1) strips[pack_number(p) / kWarpSize] = total;
    carries[p] = shuffle_up(total, 1);
    if (lane == 0) carries[p] = Op::template identity<A>();
  }
  __syncthreads();
  if (threadIdx.x < kWarpSize) carry_into_strips<Op>(job, starts, strips);
  __syncthreads();

#pragma unroll
  for (int p = 0; p < kPacksPerThread; ++p) {
    const uint32_t offset = pack_number(p) * kLanes;
    if (starts.before(offset) > lane * kLanes) {
      carries[p] = Op{}(strips[pack_number(p) / kWarpSize], carries[p]);
    }
    Pack<T, kLanes> results;
    walk(p, carries[p], [&](int i, A running) { results[i] = convert<T>(running); });
    job.store(tile_start + offset, results);
  }
}

// `x` and `out` are dense, and either the same or apart.
template <class Op, class T>
void scan_rows(Context& ctx, const View& x, int64_t length, bool reverse, const View& out) {
  constexpr int kTile = kTileSize<T>;
  const int64_t count = x.numel(), tiles = ceil_div(count, kTile), start = reverse ? count - 1 : 0;
  Mailbox<Compute<T>>* tree = nullptr;
  if (tiles > 1 && kTile % length != 0) {
    const int64_t words = tree_size(tiles) * sizeof *tree / sizeof(int64_t);
    const View zeros = ctx.scratch(DType::kInt64, {words});
    fill(ctx, 0, zeros);
    tree = zeros.as<Mailbox<Compute<T>>>();
  }
  launch(ctx, rows_kernel<Op, T>, {tiles},
         RowsJob<T>{x.as<T>() + start, out.as<T>() + start, count, length, reverse ? -1 : 1,
                    !reverse && x.is_aligned_to(kPackBytes) && out.is_aligned_to(kPackBytes),
                    FastDivisor(std::min<int64_t>(length, 2 * kTile)), tree});
}

}  // namespace nvgpu::scanning
