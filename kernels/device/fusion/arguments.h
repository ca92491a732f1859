#pragma once

// What the host tells the generated kernels of fused groups.

#include "kernels/device/offsets.h"
#include "kernels/device/sizes.h"

namespace nvgpu::fusion {

// The limits of one group's steps, which keep a kernel's arguments small.
constexpr int kMostOperands = 8, kMostNumbers = 32;

// The neighbours along the last axis that a thread finishes together.
constexpr int kLanes = 4;

// A tensor of four axes. The last is the channels of an image, or the columns of a matrix.
struct Strided {
  void* data;
  int32_t strides[4];
};

// What the steps read and write, broadcast to one shape.
struct StepArguments {
  Strided out, operands[kMostOperands];
  float numbers[kMostNumbers];
};

// Along the height and the width.
struct Window {
  int32_t sizes[2], strides[2], padding[2], dilations[2];
};

// What one step of a product takes from each row: a pack for each lane of a quad.
constexpr int kStepBytes = 4 * kPackBytes;

// out[row, column] = sum over k of x[row, k] w[column, k]. A row is a position in a batch of
// images, and k counts the taps of a window and the channels within each.
struct ProductArguments {
  Strided x;
  const void* weights;
  Window window;
  int32_t rows, columns, depth;
  FastDivisor out_height, out_width, channels, window_width;
  // A grouped convolution is a product for each group, and a transposed one for each tap.
  FastDivisor parts, spread_width;
  int32_t spread_height, x_part_stride, part_columns;
  FastDivisor column_blocks;
  // A block's warps: along the rows, along the columns, and sharing each tile's sum.
  int32_t row_warps, column_shift, depth_shift;
  int32_t lines_to_prefetch;
  StepArguments steps;
};

struct DepthwiseArguments {
  Strided x;
  const float* weights;  // [window's height, its width, channels]
  Window window;
  int32_t threads, channels, out_width;
  // In the order in which threads count them. Neighbours then share most of what they read.
  FastDivisor near_runs, out_height, pixel_runs, far_runs;
  StepArguments steps;
};

struct RowArguments {
  int32_t rows, columns, out_columns, threads_per_row;
  FastDivisor middle, inner;
  StepArguments steps;
};

// Indexed [batch, head, position, width], and the mask [batch, head, query, key].
struct AttentionArguments {
  Strided q, k, v, mask, out;
  int32_t queries, keys;
  FastDivisor heads, query_blocks;
  float scale;
};

constexpr int kAttentionQueries = 16;

}  // namespace nvgpu::fusion
