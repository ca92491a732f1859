#pragma once

// The host half of for_each: it orders and merges dimensions, cuts the loop into pieces that
// 32-bit indices can cover, and picks the widest access for each operand. No template is
// involved, so ops pay no compile time for it.

#include <initializer_list>

#include "headers/context.h"
#include "kernels/primitives/plans/offsets.h"

namespace nvgpu {

enum class Use : uint8_t { kRead, kWrite, kUpdate, kAddress, kOffset };

// How a thread reaches its lanes of one operand.
enum class Access : uint8_t {
  kDensePack,    // one pack, at the loop position itself
  kStridedPack,  // one pack, at a computed offset
  kConstant,     // one element serves all lanes
  kScattered,    // an offset per lane
};

// One operand's path through one piece of a loop.
struct Walk {
  // Beyond this the host loops over a dimension. It keeps the kernel's arguments small.
  static constexpr int kMaxRank = 6;

  char* data;
  Access access;
  int inner_rank;
  // How many elements ahead to prefetch, or 0.
  uint32_t lookahead;
  int32_t outer_stride;
  // Innermost first. The outermost dimension needs no division.
  int32_t strides[kMaxRank - 1];
  FastDivisor sizes[kMaxRank - 1];
};

constexpr int kMaxOperands = 10;

struct LoopPiece {
  uint32_t count;
  // A thread's lanes are neighbours, or else a block apart so that single stores coalesce.
  bool interleaved;
  Walk walks[kMaxOperands];
};

struct LoopOperand {
  const View* view;
  Use use;
  DType dtype;
};

using PieceLauncher = void (*)(Context& ctx, const LoopPiece& piece, const void* op);

// The first operand gives the loop its shape and order, and the others broadcast to it.
void run_loop(Context& ctx, std::initializer_list<LoopOperand> operands, int lanes,
              PieceLauncher launch_piece, const void* op);

// Reorders the dimensions of equally shaped views so that the first is walked as it lies in
// memory, and merges those that all of them allow.
void simplify_together(View* views, int count);

}  // namespace nvgpu
