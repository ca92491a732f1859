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
  size_t taken_bytes() const;
  bool is_idle() const { return taken_bytes() == 0; }

  // A graph uses the blocks so far, so they stay.
  void keep_blocks();
  // Frees the idle blocks that no graph uses.
  void shrink();

  // A first run gets a block for each tensor that finds no room, and blocks cannot join. Once that
  // wastes much, the run becomes a rehearsal: it gives idle blocks back, so its graph is void.
  bool is_rehearsal() const;
  // After a rehearsal, takes one block with a place for each tensor that it made. The pool's device
  // must be the current one.
  void begin_run(phi::Allocator& source);

  static int64_t bytes_in_all_pools();

 private:
  struct Block {
    std::shared_ptr<phi::Allocation> memory;
    bool is_kept = false;
  };
  using Gaps = std::map<char*, size_t>;

  char* planned_place(size_t size) const;
  char* best_place(phi::Allocator& source, size_t size);
  void free_idle_blocks();
  bool grow(phi::Allocator& source, size_t size);
  const Block* block_around(const void* address, size_t size) const;
  void give_back(char* start, size_t size, size_t number);
  void add_gap(char* start, size_t size);
  void remove_gap(Gaps::iterator gap);

  const int device_;
  mutable std::mutex mutex_;
  size_t held_bytes_ = 0, kept_bytes_ = 0, taken_bytes_ = 0, most_taken_bytes_ = 0;
  std::map<const char*, Block> blocks_;
  // The idle parts of the blocks, by address and by size. Of those of one size, the first was used
  // most lately, and so is the likeliest to be in the cache.
  Gaps gaps_;
  std::multimap<size_t, char*> gaps_by_size_;
  std::vector<Lifetime> last_run_;
  // Where each tensor of the run after a rehearsal belongs, and its size.
  std::vector<std::pair<char*, size_t>> places_;
  enum class Rehearsal { kPossible, kUnderWay, kOver } rehearsal_ = Rehearsal::kPossible;
};

}  // namespace nvgpu
