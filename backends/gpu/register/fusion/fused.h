#pragma once

#include "backends/gpu/register/task.h"
#include "headers/fusion/fused_kernel.h"

namespace nvgpu {

// One group of a deployed model.
class CompiledGroup final : public Task {
 public:
  // The group's tensors are the op's inputs, and then `constants`.
  CompiledGroup(fusion::Group group, std::vector<Tensor> constants, bool prefers_channels_last)
      : op_(std::move(group)),
        constants_(std::move(constants)),
        prefers_channels_last_(prefers_channels_last) {}

  void run(Call& call, const Tensors& inputs, const Targets& outputs) const override;

 private:
  const fusion::FusedOp op_;
  const std::vector<Tensor> constants_;
  // The result is best stored with axis 1 last.
  const bool prefers_channels_last_;
};

}  // namespace nvgpu
