#pragma once

// FLAGS_gpu_memory_limit_mb bounds the blocks that Paddle's allocators hold on each device.

#include <cstddef>
#include <optional>

namespace nvgpu::memory_limit {

std::optional<size_t> in_bytes();

// False if the block would pass the limit.
bool try_take(int device, size_t size);
void give_back(int device, size_t size);

// What the card has, or what the limit leaves if that is less.
struct Figures {
  size_t free, total;
};
Figures figures(int device);

}  // namespace nvgpu::memory_limit
