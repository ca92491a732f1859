#pragma once

// Smaller cards that the emulator or a larger GPU can pass for, so that what is chosen for them is
// tested without them.

#include <cstddef>

namespace nvgpu {

struct Card {
  const char* name;
  int architecture, multiprocessors, threads_per_multiprocessor;
  size_t shared_bytes, memory_bytes;
};

// The one that NVGPU_EMULATED_CARD names, or null.
const Card* imitated_card();

}  // namespace nvgpu
