#pragma once

// Copies between any two places, for ops whose tensors do not all lie where their kernel runs.

#include "paddle/phi/core/dense_tensor.h"

namespace nvgpu::places {

inline bool has_elements(const phi::DenseTensor& tensor) {
  return tensor.initialized() && tensor.numel() > 0;
}

inline bool is_on_host(const phi::DenseTensor& tensor) {
  return has_elements(tensor) && tensor.place().GetType() == phi::AllocationType::CPU;
}

// A dense copy.
phi::DenseTensor copied_to(const phi::Place& place, const phi::DenseTensor& tensor);

// A kernel has given `out` new memory, though it was to write into that of `before`. This writes
// the result there, and makes it the memory of `out` again.
void put_back(phi::DenseTensor* out, const phi::DenseTensor& before);

}  // namespace nvgpu::places
