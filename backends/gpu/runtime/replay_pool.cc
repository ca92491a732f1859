#include "backends/gpu/runtime/replay_pool.h"

#include <algorithm>
#include <atomic>

#include "backends/gpu/runtime/devices.h"
#include "backends/gpu/runtime/memory_limit.h"
#include "headers/flags.h"
#include "paddle/phi/core/memory/allocation/allocator.h"

namespace nvgpu {
namespace {

// The default bound is the larger of these.
constexpr size_t kLeastMebibytes = 1024, kShareOfDevice = 8;
// But no more than this share of FLAGS_gpu_memory_limit_mb.
constexpr size_t kShareOfLimit = 4;
constexpr size_t kSmallestBlock = 4096, kSizesPerDoubling = 8;
// An idle block serves for anything that fills this share of it.
constexpr size_t kMostSlack = 2;

std::atomic<int64_t> bytes_held{0};

// Few sizes, so that runs of different shapes can use the same blocks.
size_t block_size(size_t size) {
  size_t step = kSmallestBlock;
  while (2 * step * kSizesPerDoubling < size) step *= 2;
  return std::max((size + step - 1) / step * step, kSmallestBlock);
}

int64_t bound(int device) {
  const size_t share = device_properties(device).totalGlobalMem / kShareOfDevice >> 20;
  const size_t allowed = memory_limit::in_bytes().value_or(SIZE_MAX) / kShareOfLimit >> 20;
  return environment_mebibytes("NVGPU_REPLAY_MIB",
                               std::min(std::max(share, kLeastMebibytes), allowed));
}

}  // namespace

ReplayPool::~ReplayPool() { shrink_to(0); }

std::shared_ptr<phi::Allocation> ReplayPool::take(phi::Allocator& source, size_t size) {
  size_t rounded = block_size(size);
  const std::lock_guard lock(mutex_);
  const auto end = idle_.upper_bound(kMostSlack * rounded);
  const auto fitting = std::find_if(idle_.lower_bound(rounded), end,
                                    [](const auto& entry) { return !entry.second.empty(); });
  if (fitting != end) rounded = fitting->first;
  std::vector<phi::Allocation*>& idle = idle_[rounded];
  if (idle.empty()) {
    if (bytes_held + static_cast<int64_t>(rounded) > bound(device_)) return nullptr;
    try {
      blocks_.push_back(source.Allocate(rounded));
    } catch (const paddle::memory::allocation::BadAlloc&) {
      return nullptr;
    }
    bytes_held += rounded;
    idle.push_back(blocks_.back().get());
  }
  phi::Allocation* const block = idle.back();
  idle.pop_back();
  ++lent_;
  return {new phi::Allocation(block->ptr(), size, block->place()),
          [pool = shared_from_this(), block, rounded](phi::Allocation* lent) {
            delete lent;
            const std::lock_guard lock(pool->mutex_);
            pool->idle_[rounded].push_back(block);
            --pool->lent_;
          }};
}

bool ReplayPool::covers(const void* address, size_t size) const {
  const std::lock_guard lock(mutex_);
  return std::any_of(blocks_.begin(), blocks_.end(), [&](const auto& block) {
    const char *const start = static_cast<char*>(block->ptr()),
                      *at = static_cast<const char*>(address);
    return at >= start && at + size <= start + block->size();
  });
}

void ReplayPool::shrink_to(size_t count) {
  const std::lock_guard lock(mutex_);
  for (size_t at = blocks_.size(); at-- > count;) {
    for (auto& [size, idle] : idle_) {
      const auto found = std::find(idle.begin(), idle.end(), blocks_[at].get());
      if (found == idle.end()) continue;
      idle.erase(found);
      blocks_.erase(blocks_.begin() + at);
      bytes_held -= size;
      break;
    }
  }
}

bool ReplayPool::is_idle() const {
  const std::lock_guard lock(mutex_);
  return lent_ == 0;
}

size_t ReplayPool::block_count() const {
  const std::lock_guard lock(mutex_);
  return blocks_.size();
}

int64_t ReplayPool::bytes_in_all_pools() { return bytes_held; }

}  // namespace nvgpu
