#pragma once

// What a GPU's generation can do.

#include "headers/context.h"

namespace nvgpu {

// The compute capability, such as 90, that kernels are chosen for. It is the GPU's own unless that
// passes for another card.
int architecture_of(int device);
int true_architecture_of(int device);

// The CUDA version that the driver supports, such as 12040. An imitated V100 has the oldest.
int driver_version();

// Turing's tensor cores take only float16, and Volta's only through the libraries.
constexpr int kTuring = 75, kAmpere = 80, kHopper = 90;

// The others do float64 at 1/32 of the rate of float32 or less, and TF32 at twice that at most.
inline bool is_data_centre_chip(const Context& ctx) {
  const int architecture = architecture_of(ctx.device);
  return architecture % 10 == 0 && architecture <= 100;
}

// NVIDIA's libraries have no fast kernel for such a type, so it is better computed in float32.
inline bool is_foreign_to_gpu(const Context& ctx, DType dtype) {
  return dtype == DType::kBFloat16 && architecture_of(ctx.device) < kAmpere;
}

}  // namespace nvgpu
