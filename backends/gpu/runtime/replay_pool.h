#pragma once

// The memory that one program's recorded runs work in. They never run at the same time, so they
// share it, and it grows only as far as the largest of them needs.

#include <map>
#include <memory>
#include <mutex>

#include "paddle/phi/core/allocator.h"

namespace nvgpu {

class ReplayPool : public std::enable_shared_from_this<ReplayPool> {
 public:
  explicit ReplayPool(int device) : device_(device) {}
  ~ReplayPool();

  // Memory that returns to the pool when it is let go. Null if the pools of all programs together
  // would pass NVGPU_REPLAY_MIB.
  std::shared_ptr<phi::Allocation> take(phi::Allocator& source, size_t size);

  // Null unless the pool covers the address.
  std::shared_ptr<phi::Allocation> block_at(const void* address) const;
  bool covers(const void* address, size_t size) const;
  bool is_idle() const;

  // A graph uses the blocks so far, so they stay.
  void keep_blocks();
  // Frees the idle blocks that no graph uses.
  void shrink();

  static int64_t bytes_in_all_pools();

 private:
  struct Block {
    std::shared_ptr<phi::Allocation> memory;
    bool is_kept = false;
  };
  using Gaps = std::map<char*, size_t>;

  bool grow(phi::Allocator& source, size_t size);
  const Block* block_around(const void* address, size_t size) const;
  void give_back(char* start, size_t size);
  void add_gap(char* start, size_t size);
  void remove_gap(Gaps::iterator gap);

  const int device_;
  mutable std::mutex mutex_;
  size_t taken_ = 0, kept_bytes_ = 0;
  std::map<const char*, Block> blocks_;
  // The idle parts of the blocks, by address and by size. Of those of one size, the first was used
  // most lately, and so is the likeliest to be in the cache.
  Gaps gaps_;
  std::multimap<size_t, char*> gaps_by_size_;
};

}  // namespace nvgpu
