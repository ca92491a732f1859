#pragma once

// The emulated GPUs. NVGPU_EMULATED_DEVICES says how many there are.

namespace nvgpu::emulator {

constexpr unsigned kMaxBlockSize = 1024;

// For a call that works on the calling thread's current device, which thereby gets a context.
int use_current_device();

}  // namespace nvgpu::emulator
