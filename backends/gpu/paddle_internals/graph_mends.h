#pragma once

// Faults in how Paddle runs a program. They are the same on every device.

namespace nvgpu {

// The op `dequantize_linear` names the kernel that quantises.
void correct_dequantize_kernel();

// After `cache[i] = x`, the op `cache + y` may put its result into the caller's cache.
void protect_updated_tensors();

// Paddle tells only its CUDA kernel of a relu that was folded into an old depthwise convolution.
void keep_folded_relu();

}  // namespace nvgpu
