#include "backends/gpu/runtime/replay_pool.h"

#include <algorithm>
#include <atomic>

#include "headers/flags.h"
#include "paddle/phi/core/memory/allocation/allocator.h"

namespace nvgpu {
namespace {

constexpr uint32_t kDefaultMebibytes = 1024;
constexpr size_t kSmallestBlock = 4096;

std::atomic<int64_t> bytes_held{0};

// Powers of two, so that runs of different sizes can use the same blocks.
size_t block_size(size_t size) {
  size_t rounded = kSmallestBlock;
  while (rounded < size) rounded *= 2;
  return rounded;
}

}  // namespace

ReplayPool::~ReplayPool() { shrink_to(0); }

std::shared_ptr<phi::Allocation> ReplayPool::take(phi::Allocator& source, size_t size) {
  const size_t rounded = block_size(size);
  const std::lock_guard lock(mutex_);
  std::vector<phi::Allocation*>& idle = idle_[rounded];
  if (idle.empty()) {
    const int64_t bound = environment_mebibytes("NVGPU_REPLAY_MIB", kDefaultMebibytes);
    if (bytes_held + static_cast<int64_t>(rounded) > bound) return nullptr;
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
  return {new phi::Allocation(block->ptr(), size, block->place()),
          [pool = shared_from_this(), block, rounded](phi::Allocation* lent) {
            delete lent;
            const std::lock_guard lock(pool->mutex_);
            pool->idle_[rounded].push_back(block);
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

size_t ReplayPool::block_count() const {
  const std::lock_guard lock(mutex_);
  return blocks_.size();
}

int64_t ReplayPool::bytes_in_all_pools() { return bytes_held; }

}  // namespace nvgpu
