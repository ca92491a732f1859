#pragma once

// The GPU that the emulator describes itself as. NVGPU_EMULATED_CARD chooses it.

#include <cstddef>

namespace nvgpu::emulator {

struct Card {
  const char* name;
  int architecture, multiprocessors, threads_per_multiprocessor;
  size_t shared_bytes;
  size_t memory_bytes;  // shared by all devices
};

const Card& card();

}  // namespace nvgpu::emulator
