#pragma once

// What the host tells the kernels of reduce.cuh.

#include "kernels/device/offsets.h"

namespace nvgpu {

// Loads that each thread has in flight, to cover the latency of device memory.
constexpr int kReduceUnroll = 4;

// Where one input keeps each output's elements, and each position among those.
struct ReduceInput {
  const void* data;
  Offsets kept, reduced;
};

struct ReducePlan {
  // True if neighbouring elements belong to different outputs.
  bool by_column;
  // True if every input can be loaded in packs.
  bool packed;

  int64_t outputs, length;
  Offsets out;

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

}  // namespace nvgpu
