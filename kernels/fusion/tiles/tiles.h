#pragma once

// One run of a TiledOp as one kernel.

#include "kernels/device/fusion/tile_arguments.h"
#include "kernels/fusion/job.h"

namespace nvgpu::fusion {

// Each thread holds 32 elements of a row at most.
constexpr int kLongestRow = 32 * kBlockSize;

// Where one step's value goes.
struct Store {
  int step;
  View target;
};

// The tensors as rows and columns. Every view has the shape [rows' axes..., columns].
struct TileLayout {
  std::vector<View> operands;
  std::vector<Store> results, totals;
  Dims shape;
  // The leading axes, which totals keep.
  int group_axes = 0;
  bool reduces_rows = false;
};

// layout.cc
std::optional<TileLayout> lay_out(const Job& job, const std::vector<Store>& stores);

// Everything that the source depends on, besides the group and the dtypes.
struct TileForm {
  int packs, width, axes;
  std::vector<Way> operands, results;
  // For each operand, whether all of a block's rows have the same elements.
  std::vector<bool> is_fixed;
};

// source.cc
jit::Source tile_source(const Job& job, const TileLayout& layout, const TileForm& form);

// totals.cu: `partial` is indexed [total, groups' axes..., row block, column].
void finish_totals(Context& ctx, const TileLayout& layout, const View& partial);

// launch.cc: false if the kernel does not compile, and then nothing is written.
bool try_tiles(const Job& job, const TileLayout& layout);

}  // namespace nvgpu::fusion
