#include "backends/gpu/runtime/memory_limit.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "backends/gpu/runtime/devices.h"
#include "kernels/primitives/base/cards.h"
#include "kernels/primitives/base/cuda_status.h"
#include "paddle/common/flags.h"

COMMON_DECLARE_uint64(gpu_memory_limit_mb);

namespace nvgpu::memory_limit {
namespace {

// Never destroyed, since Paddle frees its memory at exit.
std::mutex& mutex = *new std::mutex;
auto& taken = *new std::map<int, size_t>;

size_t most_bytes() {
  const size_t card = imitated_card() ? imitated_card()->memory_bytes : SIZE_MAX;
  return std::min(in_bytes().value_or(SIZE_MAX), card);
}

size_t room_on(int device) { return most_bytes() - std::min(most_bytes(), taken[device]); }

}  // namespace

std::optional<size_t> in_bytes() {
  if (FLAGS_gpu_memory_limit_mb == 0) return std::nullopt;
  return std::min<size_t>(FLAGS_gpu_memory_limit_mb, SIZE_MAX >> 20) << 20;
}

bool try_take(int device, size_t size) {
  const std::lock_guard lock(mutex);
  if (size > room_on(device)) return false;
  return taken[device] += size, true;
}

void give_back(int device, size_t size) {
  const std::lock_guard lock(mutex);
  taken[device] -= std::min(size, taken[device]);
}

Figures figures(int device) {
  const DeviceScope scope(device);
  Figures card{};
  check_cuda(cudaMemGetInfo(&card.free, &card.total), "report free memory");
  const std::lock_guard lock(mutex);
  return {std::min(card.free, room_on(device)), std::min(card.total, most_bytes())};
}

}  // namespace nvgpu::memory_limit
