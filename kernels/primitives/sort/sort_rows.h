#pragma once

// The methods that sort.cu chooses from.

#include "kernels/device/sizes.h"
#include "kernels/primitives/sort.h"

namespace nvgpu::sorting {

// A block sorts a tile in its threads' registers. Sixteen items leave room for four blocks on a
// multiprocessor, and let four steps of the network pass between exchanges.
constexpr int kItemBits = 4;
constexpr int kItems = 1 << kItemBits;
constexpr int kTileBits = 12;
constexpr int kTileSize = 1 << kTileBits;
constexpr int kWarps = kBlockSize / kWarpSize;
static_assert(kTileSize == kBlockSize * kItems);

// Dense matrices that do not overlap. Elements have 2, 4 or 8 bytes, and 8 if a position does not
// fit 32 bits.
struct Task {
  View x;
  Order order;
  View values, positions;

  int64_t rows() const { return x.shape[0]; }
  int64_t length() const { return x.shape[1]; }
  int64_t kept() const { return values.shape[1]; }
};

// Sorts each tile, and then merges pairs of runs until a row is one run.
void merge_sort(Context& ctx, const Task& task);

// One pass for each byte of an element, however long the rows. Positions must fit 32 bits.
void radix_sort(Context& ctx, const Task& task);

// Keeps the best of each tile, again and again. A round must shrink a row well, hence the limit.
constexpr int kMaxSelected = kTileSize / 4;
void select_best(Context& ctx, const Task& task);

}  // namespace nvgpu::sorting
