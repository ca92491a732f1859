#pragma once

// The host half of for_each_row.

#include <initializer_list>

#include "headers/context.h"
#include "kernels/primitives/plans/offsets.h"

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

RowsPlan plan_rows(const Context& ctx, std::initializer_list<const View*> operands, int axis,
                   int lanes, int widest);

inline RowOperand row_operand(const View& view, int axis) {
  return {view.data, view.strides[axis], row_offsets(view, axis)};
}

}  // namespace nvgpu
