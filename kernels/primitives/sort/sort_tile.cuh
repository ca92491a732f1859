#pragma once

// A bitonic network over the registers of a block.
//
// Each step compares the slots whose numbers differ in one bit. A thread holds the slots that
// differ in a window of four bits, so it takes four steps alone; then the block exchanges entries
// through shared memory to move the window.

#include "kernels/primitives/launch.cuh"
#include "kernels/primitives/sort/sort_rows.h"

namespace nvgpu::sorting {

// Entries wider than this cross shared memory in pieces, so that any GPU has room for a tile.
template <class Entry>
using Piece = std::conditional_t<sizeof(Entry) == 4, uint32_t, uint64_t>;

// A gap after each thread's share keeps a warp's accesses in different banks.
template <class T>
__device__ T* exchange_buffer() {
  __shared__ T buffer[kTileSize + kBlockSize];
  return buffer;
}

// All threads of the block must call each method together, and only one method per kernel.
template <class Entry>
class Tile {
 public:
  // The slot of items[item] before and after a method. Neighbouring threads hold neighbouring
  // slots, as loads and stores want.
  __device__ static int slot(int item) { return item * kBlockSize + threadIdx.x; }

  // Sorts each run of 2^run_bits slots.
  __device__ void sort(int run_bits) {
    move_window<kHigh, kLow>();
    // The network wants every other run descending. Those are complemented instead, so that all
    // comparisons go the same way.
    const auto descends = [=](int level) {
      return level < run_bits && (threadIdx.x >> (level - kItemBits) & 1);
    };
    complement_if(descends(kItemBits));
    sort_own_items(run_bits);
#pragma unroll 1
    for (int level = kItemBits + 1; level <= run_bits; ++level) {
      complement_if(descends(level - 1) != descends(level));
      if (level > kHigh) {
        move_window<kLow, kHigh>();
        take_steps(level - kHigh);
        move_window<kHigh, kMiddle>();
      } else {
        move_window<kLow, kMiddle>();
      }
      take_steps(level - kMiddle);
      move_window<kMiddle, kLow>();
      take_steps(kItemBits);
    }
    move_window<kLow, kHigh>();
  }

  // Sorts a tile that first rises and then falls.
  __device__ void merge() {
    take_steps(kItemBits);
    move_window<kHigh, kMiddle>();
    take_steps(kItemBits);
    move_window<kMiddle, kLow>();
    take_steps(kItemBits);
    move_window<kLow, kHigh>();
  }

  Entry items[kItems];

 private:
  // The lowest bit of each window.
  static constexpr int kLow = 0, kMiddle = kItemBits, kHigh = 2 * kItemBits;

  __device__ void complement_if(bool condition) {
    const Entry mask = condition ? ~Entry{0} : 0;
#pragma unroll
    for (Entry& item : items) item ^= mask;
  }

  // Orders each pair of items whose numbers differ in the bits of `difference`.
  __device__ void order_pairs(int difference) {
#pragma unroll
    for (int first = 0; first < kItems; ++first) {
      const int second = first ^ difference;
      if (second < first) continue;
      const Entry a = items[first], b = items[second];
      const bool swaps = b < a;
      items[first] = swaps ? b : a;
      items[second] = swaps ? a : b;
    }
  }

  // The steps for the window's lowest `bits` bits.
  __device__ void take_steps(int bits) {
#pragma unroll
    for (int bit = kItemBits - 1; bit >= 0; --bit) {
      if (bit < bits) order_pairs(1 << bit);
    }
  }

  __device__ void sort_own_items(int run_bits) {
#pragma unroll
    for (int level = 1; level <= kItemBits; ++level) {
      if (level > run_bits) break;
      order_pairs((1 << level) - 1);  // each item with its mirror image, as both halves ascend
      take_steps(level - 1);
    }
  }

  template <int kWindow>
  __device__ static int place(int item) {
    const unsigned below = threadIdx.x % (1 << kWindow), above = threadIdx.x - below;
    const auto with_gaps = [](unsigned slot) { return slot + slot / kItems; };
    return with_gaps(above * kItems + below) + with_gaps(item << kWindow);
  }

  // Without the high window, entries stay within a warp.
  template <int kFrom, int kTo>
  __device__ static void wait_for_partners() {
    if constexpr (kFrom == kHigh || kTo == kHigh) {
      __syncthreads();
    } else {
      __syncwarp();
    }
  }

  // A thread writes the places that it alone read last, so no barrier need come first.
  template <int kFrom, int kTo>
  __device__ void move_window() {
    Piece<Entry>* const buffer = exchange_buffer<Piece<Entry>>();
    constexpr int kPieces = sizeof(Entry) / sizeof *buffer, kPieceBits = 8 * sizeof *buffer;
#pragma unroll
    for (int piece = 0; piece < kPieces; ++piece) {
      if (piece > 0) wait_for_partners<kFrom, kTo>();
#pragma unroll
      for (int i = 0; i < kItems; ++i) buffer[place<kFrom>(i)] = items[i];
      wait_for_partners<kFrom, kTo>();
#pragma unroll
      for (int i = 0; i < kItems; ++i) {
        const Entry arrived = buffer[place<kTo>(i)];
        if constexpr (kPieces == 1) {
          items[i] = arrived;
        } else {
          items[i] = items[i] >> kPieceBits | arrived << kPieceBits;
        }
      }
    }
  }
};

// A block's part of a row, when each tile of each row has a block.
struct TilePlace {
  int64_t row, first;
  int size;
};

__device__ inline TilePlace tile_place(int64_t length) {
  const uint32_t tiles_per_row = ceil_div(length, kTileSize);
  const int64_t first = int64_t{blockIdx.x % tiles_per_row} * kTileSize;
  return {blockIdx.x / tiles_per_row, first,
          static_cast<int>(min(length - first, int64_t{kTileSize}))};
}

template <class R>
__device__ void load_elements(const R& rows, const TilePlace& place,
                              Tile<typename R::Entry>& tile) {
  const auto* const elements = rows.elements + place.row * rows.length + place.first;
  typename R::Key bits[kItems];  // all loads are under way before the first is used
#pragma unroll
  for (int i = 0; i < kItems; ++i) bits[i] = tile.slot(i) < place.size ? elements[tile.slot(i)] : 0;
#pragma unroll
  for (int i = 0; i < kItems; ++i) {
    const int slot = tile.slot(i);
    tile.items[i] = slot < place.size ? rows.entry(bits[i], place.first + slot) : R::kPadding;
  }
}

template <class Entry>
__device__ void store_entries(const Tile<Entry>& tile, Entry* target, int count) {
#pragma unroll
  for (int i = 0; i < kItems; ++i) {
    if (tile.slot(i) < count) target[tile.slot(i)] = tile.items[i];
  }
}

template <class R>
__device__ void store_results(const Tile<typename R::Entry>& tile, const R& rows,
                              const TilePlace& place) {
#pragma unroll
  for (int i = 0; i < kItems; ++i) {
    const int64_t rank = place.first + tile.slot(i);
    if (rank < rows.kept) rows.store(place.row, rank, tile.items[i]);
  }
}

}  // namespace nvgpu::sorting
