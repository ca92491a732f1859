#pragma once

// Accounts for every address that a recorded run uses, so that none goes to another owner while
// the graph exists. New memory comes from a pool, and the graph keeps whatever else it meets.

#include <unordered_set>

#include "backends/gpu/register/operands.h"
#include "backends/gpu/runtime/replay_pool.h"

namespace nvgpu {

constexpr const char* kNeedsMoreMemory = "it needs more memory than NVGPU_REPLAY_MIB allows";

class RecordedMemory {
 public:
  using Holders = std::unordered_set<std::shared_ptr<phi::Allocation>>;

  explicit RecordedMemory(ReplayPool& pool);
  ~RecordedMemory();

  // Null unless this thread has a recording that is not spoilt.
  static RecordedMemory* current();

  // Null, and the recording is spoilt, if the pool may not grow.
  std::shared_ptr<phi::Allocation> allocate(const phi::Allocator& source, size_t size);

  void keep(const Tensor& tensor);
  // For an output that has memory already.
  void note_write(const Tensor& tensor) const;

  // Memory that lasts from run to run must not be reordered in each.
  void note_reorder(const void* address) const;

  // For a copy of Paddle's own, which tells us only addresses.
  void note_copy(const void* address, size_t size);

  // Spoils the recording if a copy used memory that no kernel showed us.
  Holders finish();

 private:
  ReplayPool& pool_;
  Holders kept_;
  std::vector<std::pair<const void*, size_t>> copied_;
};

}  // namespace nvgpu
