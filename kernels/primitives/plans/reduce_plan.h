#pragma once

// The host half of reduce: which kernel, and how the work is dealt out to it.

#include "headers/context.h"
#include "kernels/primitives/plans/offsets.h"

namespace nvgpu {

// Loads that each thread has in flight, to cover the latency of device memory.
constexpr int kReduceUnroll = 4;

struct ReducePlan {
  // True if neighbouring elements belong to different outputs.
  bool by_column;
  // True if the input can be loaded in packs.
  bool packed;

  int64_t outputs, length;
  Offsets kept, reduced, out;

  // The threads that share a row, or that stand side by side across columns.
  int width;
  // The blocks that share an output, when outputs alone would not fill the device.
  int splits;
  FastDivisor blocks_per_split;
  // Rows of a dense matrix that are read as one, so that narrow and odd rows load in packs too.
  int fold;

  __host__ __device__ int parts() const { return splits * fold; }
  int64_t blocks() const { return int64_t{blocks_per_split.divisor()} * splits; }
};

// `out` broadcasts to `in`; the axes where it would have to are the reduced ones.
// With `in_order`, positions count through those axes in row-major order.
ReducePlan plan_reduce(const Context& ctx, const View& in, const View& out, int lanes,
                       bool in_order);

}  // namespace nvgpu
