#pragma once

#include "headers/context.h"

namespace nvgpu {

// Receives, in scratch memory, the result of an op that allocates its own.
struct ScratchOutput final : LateOutput {
  Context& ctx;
  mutable View view;

  explicit ScratchOutput(Context& ctx, DType dtype = DType::kFloat32)
      : ctx(ctx), view{nullptr, dtype, {}, {}} {}
  View allocate(const Dims& shape) const override { return view = ctx.scratch(view.dtype, shape); }
};

}  // namespace nvgpu
