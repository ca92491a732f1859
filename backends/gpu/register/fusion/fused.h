#pragma once

#include "backends/gpu/register/operands.h"
#include "headers/fusion/fused_kernel.h"

namespace nvgpu {

// What the op `nvgpu.fused` runs. A program names it by its number, and must not outlive it.
class CompiledGroup {
 public:
  // The group's tensors are the op's inputs, and then `constants`.
  CompiledGroup(fusion::Group group, std::vector<Tensor> constants, bool prefers_channels_last);
  ~CompiledGroup();

  const int64_t number;
  const fusion::FusedOp op;
  const std::vector<Tensor> constants;
  // The result is best stored with axis 1 last.
  const bool prefers_channels_last;
};

}  // namespace nvgpu
