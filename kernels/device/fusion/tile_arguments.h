#pragma once

// What the host tells the kernel in tiles.cuh.

#include "kernels/device/fusion/arguments.h"

namespace nvgpu::fusion {

constexpr int kMostTileOperands = 14, kMostTileResults = 8, kMostTotals = 4;
constexpr int kRowAxes = 4;

// How a tensor's elements lie along a row.
enum class Way { kPacked, kSame, kStrided };

struct TileTensor {
  void* data;
  // The outermost first. A kernel for one axis of rows reads only the last.
  int32_t row_strides[kRowAxes], column_stride;
};

// Rows come in groups, each of which has its own totals. A block takes some columns of some rows
// of one group, and a turn of its loop takes `height` rows with `width` threads each.
struct TileArguments {
  int32_t columns, rows_per_group, turns, width, height;
  FastDivisor column_blocks, row_blocks, row_sizes[kRowAxes - 1];
  TileTensor operands[kMostTileOperands], results[kMostTileResults];
  // Indexed [total, group, row block, column].
  float* partial_sums;
  int64_t sums_per_total;
  float total_factors[kMostTotals], numbers[kMostNumbers];
};

}  // namespace nvgpu::fusion
