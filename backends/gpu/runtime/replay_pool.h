#pragma once

// The memory that one program's recorded runs work in. They never run at the same time, so they
// share it, and it grows only as far as the largest of them needs.

#include <map>
#include <memory>
#include <mutex>

#include "backends/gpu/runtime/memory_plan.h"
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

  // What is taken from now on belongs to a new run, unless some of the last is still taken.
  void begin_run();

  // A first run gets a block for each tensor that finds no room, and blocks cannot join. If it
  // saves much, this trades them for one block, with a place for each tensor when the last run is
  // made again. Graphs that used the pool are then void. It tries once, when it is idle.
  bool try_to_gather(phi::Allocator& source);

  static int64_t bytes_in_all_pools();

 private:
  struct Block {
    std::shared_ptr<phi::Allocation> memory;
    bool is_kept = false;
  };
  using Gaps = std::map<char*, size_t>;

  char* planned_place(size_t size) const;
  char* best_place(phi::Allocator& source, size_t size);
  bool grow(phi::Allocator& source, size_t size);
  const Block* block_around(const void* address, size_t size) const;
  void give_back(char* start, size_t size, size_t number);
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
  std::vector<Lifetime> last_run_;
  // Where each tensor of the next run belongs, if that has been planned.
  std::vector<char*> places_;
  bool has_tried_to_gather_ = false;
};

}  // namespace nvgpu
