#pragma once

// How a product is dealt out to warps and blocks.

#include <cstdint>
#include <utility>

#include "headers/dtype.h"

namespace nvgpu::fusion {

struct ProductSize {
  int64_t rows, columns, depth, parts;
  DType dtype;
  // Each factor is two TF32 numbers, which triples the work.
  bool splits;
  bool is_matmul;
};

// One warp's share of the result, which is compiled into the kernel.
struct Tile {
  int rows, columns, steps_ahead;
  // As many as a multiprocessor has registers for.
  int most_warps;
};

struct Tiling {
  Tile tile;
  // A block's warps: along the rows, and 2 to the power of each shift.
  int row_warps, column_shift, depth_shift;

  int warps() const { return row_warps << column_shift << depth_shift; }
  int64_t column_blocks(const ProductSize& size) const;
  int64_t blocks(const ProductSize& size) const;
};

bool library_is_faster(const ProductSize& size, int architecture);

// The best for each of two tiles, the quicker first. The tiles depend on the weights alone.
std::pair<Tiling, Tiling> tilings_for(const ProductSize& size, int sm_count);

}  // namespace nvgpu::fusion
