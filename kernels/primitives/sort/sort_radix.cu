// A radix sort of all rows at once, lowest digit first. The first pass makes the keys and the last
// writes the results, so neither costs a trip through memory.

#include "kernels/device/group.cuh"
#include "kernels/device/numbers/math.cuh"
#include "kernels/device/warp_scan.cuh"
#include "kernels/primitives/running_sum.h"
#include "kernels/primitives/sort/sort_keys.cuh"
#include "kernels/primitives/sort/sort_tile.cuh"

namespace nvgpu::sorting {
namespace {

// Each thread looks after one digit.
constexpr int kDigitBits = 8;
constexpr int kDigits = 1 << kDigitBits;
static_assert(kDigits == kBlockSize);

template <class Key>
struct Pairs {
  Key* keys = nullptr;
  uint32_t* positions = nullptr;
};

template <class Key>
struct Pass {
  KeyedRows<Key> rows;
  Pairs<Key> from, to;  // empty in the first pass and in the last
  int shift;
  int64_t tiles_per_row;
  // [row, digit, tile]: first counts, and then their running sums over each row.
  int64_t* ends;

  __device__ uint32_t digit(Key key) const { return key >> shift & (kDigits - 1); }

  __device__ int64_t& own_end(const TilePlace& place) const {
    return ends[(place.row * kDigits + threadIdx.x) * tiles_per_row + place.first / kTileSize];
  }

  // A warp reads one stretch of the tile, so that it can rank its keys in order.
  __device__ static int source_slot(int item) {
    return (threadIdx.x / kWarpSize * kItems + item) * kWarpSize + threadIdx.x % kWarpSize;
  }

  // Slots past the row's end get the last key, and so stay at the end.
  __device__ void load_keys(const TilePlace& place, Key (&keys)[kItems]) const {
    const Key* const source =
        (from.keys ? from.keys : rows.elements) + place.row * rows.length + place.first;
#pragma unroll
    for (int i = 0; i < kItems; ++i) {
      keys[i] = source_slot(i) < place.size ? source[source_slot(i)] : 0;
    }
#pragma unroll
    for (int i = 0; i < kItems; ++i) {
      if (!from.keys) keys[i] = rows.code.encode(keys[i]);
      if (source_slot(i) >= place.size) keys[i] = std::numeric_limits<Key>::max();
    }
  }
};

template <class Key>
__global__ void __launch_bounds__(kBlockSize) count_kernel(const Pass<Key> pass) {
  __shared__ int counts[kDigits];
  const TilePlace place = tile_place(pass.rows.length);
  Key keys[kItems];
  pass.load_keys(place, keys);
  counts[threadIdx.x] = 0;
  __syncthreads();
#pragma unroll
  for (const Key key : keys) atomicAdd(&counts[pass.digit(key)], 1);
  __syncthreads();
  pass.own_end(place) = counts[threadIdx.x];
}

// How many of the warp's keys so far have this lane's digit. Adds the lanes to `counts`.
__device__ int rank_in_warp(uint32_t digit, int* counts) {
  unsigned peers = kWholeWarp;  // by votes, as the match instruction is slow on many values
#pragma unroll
  for (int bit = 0; bit < kDigitBits; ++bit) {
    const bool is_set = digit >> bit & 1;
    const unsigned votes = __ballot_sync(kWholeWarp, is_set);
    peers &= is_set ? votes : ~votes;
  }
  const unsigned lane = threadIdx.x % kWarpSize;
  const int rank = counts[digit] + __popc(peers & ((1u << lane) - 1));
  __syncwarp();
  if (peers >> lane == 1) counts[digit] = rank + 1;
  __syncwarp();
  return rank;
}

// The sum of `value` over the threads before this one.
__device__ int sum_before(int value) {
  __shared__ int warp_totals[kWarps];
  int sum = warp_scan(value, kWarpSize, Plus{});
  const int warp = threadIdx.x / kWarpSize;
  if (threadIdx.x % kWarpSize == kWarpSize - 1) warp_totals[warp] = sum;
  __syncthreads();
  for (int other = 0; other < warp; ++other) sum += warp_totals[other];
  return sum - value;
}

// Moves each item to its slot, and takes those of the slots that Tile gives this thread.
template <class T>
__device__ void rearrange(T (&items)[kItems], const int (&slots)[kItems], T* buffer) {
#pragma unroll
  for (int i = 0; i < kItems; ++i) buffer[slots[i]] = items[i];
  __syncthreads();
#pragma unroll
  for (int i = 0; i < kItems; ++i) items[i] = buffer[Tile<T>::slot(i)];
}

// Three blocks, so that one loads while others rank; the compiler would take registers for two.
constexpr int kResidentBlocks = 3;

// A tile is first ordered by digit in shared memory, so that each digit's keys leave together.
template <class Key>
__global__ void __launch_bounds__(kBlockSize, kResidentBlocks) move_kernel(const Pass<Key> pass) {
  __shared__ int starts[kWarps][kDigits];
  __shared__ uint32_t slot_to_rank[kDigits];  // what to add, modulo 2^32
  __shared__ union {
    Key keys[kTileSize];
    uint32_t positions[kTileSize];
  } buffer;
  const TilePlace place = tile_place(pass.rows.length);
  const int64_t row_start = place.row * pass.rows.length, end = pass.own_end(place);
  int* const own_starts = starts[threadIdx.x / kWarpSize];

  Key keys[kItems];
  pass.load_keys(place, keys);
  for (int digit = threadIdx.x % kWarpSize; digit < kDigits; digit += kWarpSize) {
    own_starts[digit] = 0;
  }
  __syncwarp();
  int slots[kItems];
#pragma unroll
  for (int i = 0; i < kItems; ++i) slots[i] = rank_in_warp(pass.digit(keys[i]), own_starts);

  uint32_t positions[kItems];
#pragma unroll
  for (int i = 0; i < kItems; ++i) {
    const int64_t position = place.first + pass.source_slot(i);
    const bool is_stored = pass.from.keys && pass.source_slot(i) < place.size;
    positions[i] = is_stored ? pass.from.positions[row_start + position] : position;
  }
  __syncthreads();

  int count = 0;
  for (int warp = 0; warp < kWarps; ++warp) count += starts[warp][threadIdx.x];
  int start = sum_before(count);
  slot_to_rank[threadIdx.x] = end - count - start;
  for (int warp = 0; warp < kWarps; ++warp) {
    const int in_warp = starts[warp][threadIdx.x];
    starts[warp][threadIdx.x] = start;
    start += in_warp;
  }
  __syncthreads();

#pragma unroll
  for (int i = 0; i < kItems; ++i) slots[i] += own_starts[pass.digit(keys[i])];
  rearrange(keys, slots, buffer.keys);
  __syncthreads();
  rearrange(positions, slots, buffer.positions);

#pragma unroll
  for (int i = 0; i < kItems; ++i) {
    const int slot = Tile<Key>::slot(i);
    if (slot >= place.size) break;
    const uint32_t rank = slot_to_rank[pass.digit(keys[i])] + slot;
    if (pass.to.keys) {
      pass.to.keys[row_start + rank] = keys[i];
      pass.to.positions[row_start + rank] = positions[i];
    } else if (rank < pass.rows.kept) {
      pass.rows.store(place.row, rank, keys[i], positions[i]);
    }
  }
}

template <class Key>
void radix_sort_rows(Context& ctx, const Task& task) {
  constexpr int kPasses = 8 * sizeof(Key) / kDigitBits;
  const int64_t tiles_per_row = ceil_div(task.length(), kTileSize), size = task.x.numel();
  const View ends = ctx.scratch(DType::kInt64, {task.rows(), kDigits * tiles_per_row});
  const LaunchShape tiles{task.rows() * tiles_per_row};
  Pairs<Key> from, spare;
  for (int number = 0; number < kPasses; ++number) {
    Pairs<Key> to;
    if (number < kPasses - 1) {
      to = spare.keys ? spare
                      : Pairs<Key>{ctx.scratch_array<Key>(size), ctx.scratch_array<uint32_t>(size)};
    }
    const Pass<Key> pass{KeyedRows<Key>(task), from,          to,
                         number * kDigitBits,  tiles_per_row, ends.as<int64_t>()};
    launch(ctx, count_kernel<Key>, tiles, pass);
    running_sum(ctx, ends, 1, ends);
    launch(ctx, move_kernel<Key>, tiles, pass);
    spare = from;
    from = to;
  }
}

}  // namespace

void radix_sort(Context& ctx, const Task& task) {
  switch (size_of(task.x.dtype)) {
    case 2: return radix_sort_rows<uint16_t>(ctx, task);
    case 4: return radix_sort_rows<uint32_t>(ctx, task);
    default: return radix_sort_rows<uint64_t>(ctx, task);
  }
}

}  // namespace nvgpu::sorting
