#pragma once

// The memory that one program's recorded runs work in. They never run at the same time, so they
// share it, and it grows only as far as the largest of them needs.

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "paddle/phi/core/allocator.h"

namespace nvgpu {

class ReplayPool : public std::enable_shared_from_this<ReplayPool> {
 public:
  explicit ReplayPool(int device) : device_(device) {}
  ~ReplayPool();

  // Memory that returns to the pool when it is let go. Null if the pools of all programs together
  // would pass NVGPU_REPLAY_MIB.
  std::shared_ptr<phi::Allocation> take(phi::Allocator& source, size_t size);

  bool covers(const void* address, size_t size) const;
  bool is_idle() const;

  // Frees the idle blocks that were added after the pool had `count`.
  void shrink_to(size_t count);
  size_t block_count() const;

  static int64_t bytes_in_all_pools();

 private:
  const int device_;
  mutable std::mutex mutex_;
  size_t lent_ = 0;
  std::vector<phi::Allocator::AllocationPtr> blocks_;
  // By size. The last was used most lately, and so is the likeliest to be in the cache.
  std::map<size_t, std::vector<phi::Allocation*>> idle_;
};

}  // namespace nvgpu
