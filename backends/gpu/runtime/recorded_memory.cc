#include "backends/gpu/runtime/recorded_memory.h"

#include <algorithm>

#include "backends/gpu/paddle_internals/hidden_order.h"
#include "kernels/primitives/base/recording.h"

namespace nvgpu {
namespace {

// Branches may keep this share of the memory in use for longer than a chain would.
constexpr size_t kShareForBranches = 32;

thread_local RecordedMemory* in_this_thread = nullptr;

void note(const std::shared_ptr<phi::Allocation>& holder, Branches::Use use) {
  if (Recording* const recording = Recording::current(); recording && holder && holder->ptr()) {
    recording->branches().note(holder, holder->ptr(), holder->size(), use);
  }
}

void join_branches() {
  if (Recording* const recording = Recording::current()) recording->branches().join_all();
}

}  // namespace

RecordedMemory::RecordedMemory(ReplayPool& pool) : pool_(pool) { in_this_thread = this; }
RecordedMemory::~RecordedMemory() { in_this_thread = nullptr; }

RecordedMemory* RecordedMemory::current() {
  return Recording::current() ? in_this_thread : nullptr;
}

std::shared_ptr<phi::Allocation> RecordedMemory::allocate(const phi::Allocator& source,
                                                          size_t size) {
  if (Recording* const recording = Recording::current()) {
    recording->branches().limit_kept_bytes(pool_.taken_bytes() / kShareForBranches);
  }
  std::shared_ptr<phi::Allocation> memory = pool_.take(const_cast<phi::Allocator&>(source), size);
  if (!memory) Recording::spoil(kNeedsMoreMemory);
  note(memory, Branches::Use::kWrite);
  return memory;
}

void RecordedMemory::keep(const Tensor& tensor) {
  const std::shared_ptr<phi::Allocation>& holder = tensor.Holder();
  note(holder, Branches::Use::kRead);
  if (!holder || !holder->ptr() || pool_.covers(holder->ptr(), 1)) return;
  if (hidden_order::is_hidden(tensor)) return Recording::spoil("a tensor may yet be reordered");
  kept_.insert(holder);
}

void RecordedMemory::note_write(const Tensor& tensor) const {
  note(tensor.Holder(), Branches::Use::kWrite);
}

void RecordedMemory::note_reorder(const void* address) const {
  join_branches();
  if (!pool_.covers(address, 1)) Recording::spoil("it reorders a tensor that it did not make");
}

void RecordedMemory::note_copy(const void* address, size_t size) {
  join_branches();
  if (!pool_.covers(address, size)) copied_.emplace_back(address, size);
}

RecordedMemory::Holders RecordedMemory::finish() {
  for (const auto& [address, size] : copied_) {
    const char *const first = static_cast<const char*>(address), *const end = first + size;
    const auto holds = [&](const std::shared_ptr<phi::Allocation>& holder) {
      const char* const start = static_cast<char*>(holder->ptr());
      return first >= start && end <= start + holder->size();
    };
    if (std::none_of(kept_.begin(), kept_.end(), holds)) {
      Recording::spoil("Paddle copies to memory of its own");
    }
  }
  return std::move(kept_);
}

}  // namespace nvgpu
