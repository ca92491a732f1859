#pragma once

// A group of steps with several results, as a training step needs them: a backward pass sums the
// gradients of a bias and a scale while it writes that of an activation.

#include "headers/fusion/fused_kernel.h"

namespace nvgpu::fusion {

struct Result {
  // Several lie side by side along `axis`, which is negative.
  std::vector<int> steps;
  int axis;
  DType dtype;
  // Only such as reshape it, or one that transposes it.
  std::vector<ViewChange> changes;
};

class Outputs {
 public:
  virtual View allocate(int index, const Dims& shape, DType dtype,
                        bool prefers_channels_last) const = 0;

 protected:
  ~Outputs() = default;
};

// An output whose tensor has the result's changes. The view has `shape` all the same.
View allocate_result(Context& ctx, const Outputs& outputs, int index, const Result& result,
                     const Dims& shape, bool prefers_channels_last = false);

struct TileLimits {
  // A result counts once for each of its steps.
  int operands, numbers, results, totals, row_length;
};
extern const TileLimits kTileLimits;

// The steps are one kernel if their shapes are alike, and if later steps read only reductions along
// the last axis. The other reductions are its *totals*, which must all have the same axes.
class TiledOp {
 public:
  // Throws if the group is malformed. It has no anchor, and its own dtype is unused.
  TiledOp(Group group, std::vector<Result> results);
  ~TiledOp();

  // Waits for the kernel's compilation, so that every run gives the same digits.
  void run(Context& ctx, const std::vector<View>& tensors, const Outputs& outputs) const;

 private:
  Group group_;
  std::vector<Result> results_;
  std::unique_ptr<Kernels> kernels_;
};

}  // namespace nvgpu::fusion
