#pragma once

// The GPU that the emulator describes itself as. Its memory is shared by all devices.

#include "backends/emulator/loaded_kernel.h"
#include "kernels/primitives/base/cards.h"

namespace nvgpu::emulator {

inline const Card& card() {
  // With so few multiprocessors, small tensors already reach the paths that split work among them.
  static constexpr Card kUsual{"", 90, 4, 2048, kMostSharedBytes, size_t{16} << 30};
  return imitated_card() ? *imitated_card() : kUsual;
}

}  // namespace nvgpu::emulator
