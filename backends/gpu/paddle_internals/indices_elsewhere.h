#pragma once

namespace nvgpu {

// Makes an eager op bring its indices to where its kernel runs, as it does its other inputs.
void bring_indices_along();

}  // namespace nvgpu
