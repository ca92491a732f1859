#pragma once

// The host half of for_each: it orders and merges dimensions, cuts the loop into pieces that
// 32-bit indices can cover, and picks the widest access for each operand. No template is
// involved, so ops pay no compile time for it.

#include "headers/context.h"
#include "kernels/device/walk.h"
#include "kernels/primitives/plans/offsets.h"

namespace nvgpu {

// Their walks fit in the 4 KiB of a kernel's arguments.
constexpr int kMaxOperands = 32;

struct LoopPiece {
  uint32_t count;
  // A thread's lanes are neighbours, or else a block apart so that single stores coalesce.
  bool interleaved;
  const Walk* walks;
};

struct LoopOperand {
  const View* view;
  Use use;
  DType dtype;
};

using PieceLauncher = void (*)(Context& ctx, const LoopPiece& piece, const void* op);

// The first operand gives the loop its shape and order, and the others broadcast to it.
void run_loop(Context& ctx, const LoopOperand* operands, int count, int lanes,
              PieceLauncher launch_piece, const void* op);

// Reorders the dimensions of equally shaped views so that the first is walked as it lies in
// memory, and merges those that all of them allow.
void simplify_together(View* views, int count);

}  // namespace nvgpu
