#pragma once

// What the host tells the kernel of rows.cuh.

#include "kernels/device/offsets.h"

namespace nvgpu {

// The packs of each input that a thread keeps in registers. It is usually given one fewer: the
// last is for a row that starts inside a pack, which would otherwise need twice the threads.
constexpr int kPacksPerThread = 5;

struct RowOperand {
  void* data;
  int64_t stride;
  Offsets rows;
};

struct RowsPlan {
  int64_t rows, length;
  // The threads that share a row.
  int width;
  // True if every operand's rows are dense, and start equally far from a pack boundary.
  bool packed;
  // True if rows follow one another with no gap, so a pack that a row only shares may be loaded.
  bool gapless;
  // True if a row fits in its threads' registers; otherwise each pass reads it again.
  bool cached;
};

}  // namespace nvgpu
