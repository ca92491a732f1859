#pragma once

#include "backends/gpu/register/call.h"

namespace nvgpu {

// Set while Paddle clears gradients, which it does with one call of `full` each. Those calls then
// only list their tensors here, to be zeroed together.
inline thread_local std::vector<Tensor>* postponed_zeros = nullptr;

}  // namespace nvgpu
