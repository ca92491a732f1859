#pragma once

// Between the emulator and a kernel that was compiled at run time. That is a library of its own,
// which is linked to none of the emulator's symbols.

#include "backends/emulator/execution.h"

namespace nvgpu::emulator {

// Hopper's. The other cards that the emulator can pass for have less.
constexpr size_t kMostSharedBytes = 227 * 1024;

struct Services {
  const uint3 *thread, *block;
  const dim3 *block_size, *grid_size;
  void* (*dynamic_shared_memory)();
  void (*wait_for_block)();
  void (*yield_to_warp)();
  const WarpOffers& (*meet_warp)(uint32_t mask, uint64_t offer);
};

using Launcher = void (*)(const Kernel& kernel, void* launch);

// What the library exports. It binds its kernel to `arguments`, and passes that to `launcher`.
using KernelEntry = void(const Services* services, void** arguments, Launcher launcher,
                         void* launch);

}  // namespace nvgpu::emulator
