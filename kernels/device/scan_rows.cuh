#pragma once

// The scan of dense rows, in one pass over memory. All rows are treated as one sequence that
// restarts at each row's first element, so every length of row gets full warps and aligned packs.
//
// The sequence is cut into packs (a thread's), strips (a warp's) and tiles (a block's). The total
// of such a piece covers only its part of the row that it ends in.

#include "kernels/device/offsets.h"
#include "kernels/device/scan_job.cuh"
#include "kernels/device/warp_scan.cuh"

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
    const auto parts = bit_cast<Parts>(value);
#pragma unroll
    for (int i = 0; i < kParts; ++i) words_[i] = kWritten | parts.words[i];
  }

  __device__ A await() const {
    Parts parts;
#pragma unroll
    for (int i = 0; i < kParts; ++i) {
      uint64_t word = words_[i];
      while (!(word & kWritten)) word = words_[i];
      parts.words[i] = word;
    }
    return bit_cast<A>(parts);
  }

 private:
  static constexpr int kParts = sizeof(A) / sizeof(uint32_t);
  struct Parts {
    uint32_t words[kParts];
  };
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
template <class J, class A>
__device__ A total_of_earlier_tiles(const J& job, Mailbox<A>* level, uint32_t first_tile, A own,
                                    bool restarts) {
  const uint32_t lane = threadIdx.x;
  A earlier = job.op.identity();
  bool posts = true;
  uint32_t node = blockIdx.x, first = first_tile;
#pragma unroll 1
  for (uint32_t nodes = gridDim.x; nodes > 1 && (posts || first < node);) {
    if (posts && lane == 0) level[node].post(restarts ? own : job(earlier, own));
    const uint32_t sibling = node - node % kWarpSize + lane;
    const bool counts = first <= sibling && sibling < node;
    const A total = counts ? level[sibling].await() : job.op.identity();
    earlier = job(from_last_lane(warp_scan(total, kWarpSize, job)), earlier);

    posts = posts && node % kWarpSize == kWarpSize - 1;
    level += nodes;
    nodes = (nodes + kWarpSize - 1) / kWarpSize;
    node /= kWarpSize;
    first /= kWarpSize;
  }
  return earlier;
}

struct TilesPlan {
  int64_t count;
  int step;  // 1, or -1 with the job's pointers at the last element
  bool is_aligned;
  // Within a tile, rows of two tiles look like all longer ones, and keep arithmetic in 32 bits.
  FastDivisor period;
  void* tree;  // of mailboxes, or null if no row crosses tiles

  template <int N, class T>
  NVGPU_EMULATED_OUT_OF_LINE Pack<T, N> load(const T* data, int64_t first) const {
    if (is_aligned && first + N <= count) return load_pack<N>(data + first);
    Pack<T, N> pack;
#pragma unroll
    for (int i = 0; i < N; ++i) pack[i] = first + i < count ? data[(first + i) * step] : T{};
    return pack;
  }

  template <int N, class T>
  NVGPU_EMULATED_OUT_OF_LINE void store(T* data, int64_t first, const Pack<T, N>& pack) const {
    if (is_aligned && first + N <= count) return store_pack(data + first, pack);
#pragma unroll
    for (int i = 0; i < N; ++i) {
      if (first + i < count) data[(first + i) * step] = pack[i];
    }
  }
};

// Where the rows of one tile begin.
class RowStarts {
 public:
  __device__ RowStarts(const TilesPlan& plan, int64_t length, int64_t tile_start, int64_t tile_size)
      : period_(plan.period), before_tile_(plan.tree ? tile_start % length : 0) {
    const int64_t to_next_row = min(length - before_tile_, tile_size);
    const bool is_long = length > period_.divisor();
    phase_ = is_long && before_tile_ > 0 ? period_.divisor() - to_next_row : before_tile_;
  }

  // How many elements of its row precede the tile.
  __device__ int64_t before_tile() const { return before_tile_; }

  // The same for the element at `offset` in the tile, though a large number may come out smaller.
  __device__ uint32_t before(uint32_t offset) const {
    return phase_ + offset - period_.quotient(phase_ + offset) * period_.divisor();
  }

  // The true number, given that one.
  __device__ int64_t exactly_before(uint32_t offset, uint32_t before) const {
    return before <= offset ? before : before_tile_ + offset;
  }

 private:
  FastDivisor period_;
  int64_t before_tile_;
  uint32_t phase_;
};

// Run by the first warp: replaces each strip's total by that of the earlier part of its first row.
template <class J, class A>
__device__ void carry_into_strips(const J& job, Mailbox<A>* tree, const RowStarts& starts,
                                  A* strips) {
  constexpr uint32_t kSize = kStripSize<typename J::In>, kTile = kTileSize<typename J::In>;
  const uint32_t strip = threadIdx.x, offset = strip * kSize;
  const A through = warp_scan(strips[strip], starts.before(offset + kSize - 1) / kSize, job);
  A carry = shuffle_up(through, 1);
  if (strip == 0) carry = job.op.identity();
  if (tree) {
    const uint32_t first_tile = blockIdx.x - ceil_div(starts.before_tile(), kTile);
    const A earlier = total_of_earlier_tiles(job, tree, first_tile, from_last_lane(through),
                                             starts.before(kTile - 1) < kTile);
    if (starts.before(offset) > offset) carry = job(earlier, carry);
  }
  strips[strip] = carry;
}

template <class J>
__global__ void __launch_bounds__(kBlockSize) rows_kernel(const J job, const TilesPlan plan) {
  using A = typename J::State;
  using In = typename J::In;
  constexpr int kLanes = kLanesOf<In>;
  __shared__ A strips[kStrips];
  const int64_t tile_start = int64_t{blockIdx.x} * kTileSize<In>;
  const uint32_t lane = threadIdx.x % kWarpSize, period = plan.period.divisor();
  const auto pack_number = [](int p) { return p * kBlockSize + threadIdx.x; };

  Pack<In, kLanes> packs[kPacksPerThread][J::kInputs];
#pragma unroll
  for (int p = 0; p < kPacksPerThread; ++p) {
#pragma unroll
    for (int k = 0; k < J::kInputs; ++k) {
      packs[p][k] = plan.load<kLanes>(job.inputs[k], tile_start + pack_number(p) * kLanes);
    }
  }
  const RowStarts starts(plan, job.length, tile_start, kTileSize<In>);

  // Calls use(i, total without element i, total with it) along a pack, and gives the number of
  // elements before its last.
  const auto walk = [&](int p, A running, auto use) {
    const uint32_t offset = pack_number(p) * kLanes;
    uint32_t before = starts.before(offset);
#pragma unroll
    for (int i = 0; i < kLanes; ++i) {
      if (i > 0) before = before + 1 == period ? 0 : before + 1;
      const A own = job.load([&](int k) { return packs[p][k][i]; },
                             starts.exactly_before(offset + i, before));
      const A earlier = before == 0 ? job.op.identity() : running;
      running = before == 0 ? own : job(running, own);
      use(i, earlier, running);
    }
    return before;
  };

  A carries[kPacksPerThread];
#pragma unroll
  for (int p = 0; p < kPacksPerThread; ++p) {
    A total;
    const uint32_t before_last =
        walk(p, job.op.identity(), [&](int, const A&, const A& through) { total = through; });
    total = warp_scan(total, before_last / kLanes, job);
    if (lane == kWarpSize - 1) strips[pack_number(p) / kWarpSize] = total;
    carries[p] = shuffle_up(total, 1);
    if (lane == 0) carries[p] = job.op.identity();
  }
  __syncthreads();
  if (threadIdx.x < kWarpSize) {
    carry_into_strips(job, static_cast<Mailbox<A>*>(plan.tree), starts, strips);
  }
  __syncthreads();

#pragma unroll
  for (int p = 0; p < kPacksPerThread; ++p) {
    const uint32_t offset = pack_number(p) * kLanes;
    if (starts.before(offset) > lane * kLanes) {
      carries[p] = job(strips[pack_number(p) / kWarpSize], carries[p]);
    }
    Pack<typename J::Out, kLanes> values;
    [[maybe_unused]] Pack<int64_t, kLanes> numbers;
    walk(p, carries[p], [&](int i, const A& earlier, const A& through) {
      const auto result = job.finish(job.exclusive ? earlier : through);
      values[i] = result.value;
      numbers[i] = result.number;
    });
    plan.store(job.out, tile_start + offset, values);
    if constexpr (J::kNumbered) plan.store(job.numbers, tile_start + offset, numbers);
  }
}

}  // namespace nvgpu::scanning
