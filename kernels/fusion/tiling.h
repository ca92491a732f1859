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
  int rows, columns, steps_ahead, most_warps;
};

// A block's warps: along the rows, and 2 to the power of each shift.
struct Warps {
  int rows, column_shift, depth_shift;
  int count() const { return rows << column_shift << depth_shift; }
};

bool library_is_faster(const ProductSize& size, int architecture);

// The better one first. Which two they are depends on the weights alone.
std::pair<Tile, Tile> tiles_for(const ProductSize& size, int sm_count);

Warps warps_for(const ProductSize& size, const Tile& tile, int sm_count);

}  // namespace nvgpu::fusion
