#pragma once

namespace nvgpu {

// Paddle crashes where an op wants a real number and gets a NumPy array that has axes.
void take_numbers_from_arrays();

}  // namespace nvgpu
