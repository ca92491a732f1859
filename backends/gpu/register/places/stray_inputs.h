#pragma once

namespace nvgpu::places {

// A static graph decides once where each op runs, and takes its parameters to lie there. If one
// does not, Paddle would hand the CPU the device's memory, or the reverse. This makes every kernel
// of both places work on a copy of such an input, and put back what it writes into it. The
// CPU's `add` gets the same in eager mode, where autograd hands it gradients from the device.
void bring_stray_inputs();

}  // namespace nvgpu::places
