#pragma once

// What a GPU's generation can do.

#include "headers/context.h"

namespace nvgpu {

// The compute capability, such as 90.
int architecture_of(int device);

// The first whose tensor cores take bfloat16 and TF32. Turing's take only float16.
constexpr int kAmpere = 80;

// NVIDIA's libraries have no fast kernel for such a type, so it is better computed in float32.
inline bool is_foreign_to_gpu(const Context& ctx, DType dtype) {
  return dtype == DType::kBFloat16 && architecture_of(ctx.device) < kAmpere;
}

}  // namespace nvgpu
