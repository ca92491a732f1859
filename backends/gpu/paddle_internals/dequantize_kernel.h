#pragma once

namespace nvgpu {

// In the new IR, Paddle's op `dequantize_linear` names the kernel that quantises.
void correct_dequantize_kernel();

}  // namespace nvgpu
