#include "backends/gpu/runtime/replay_pool.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "backends/gpu/runtime/devices.h"
#include "backends/gpu/runtime/errors.h"
#include "backends/gpu/runtime/memory_limit.h"
#include "headers/flags.h"
#include "kernels/primitives/base/recording.h"
#include "paddle/phi/core/memory/allocation/allocator.h"

namespace nvgpu {
namespace {

// The default bound is the larger of these.
constexpr size_t kLeastMebibytes = 1024, kShareOfDevice = 8;
// But no more than this share of FLAGS_gpu_memory_limit_mb.
constexpr size_t kShareOfLimit = 4;
constexpr size_t kAlignment = 256;
// The first graph's blocks have just the sizes that it asks for. Later ones have at least this
// share of all before them, since a large block can be cut for any shapes.
constexpr size_t kShareOfGrowth = 4;
// To save less than this share of the bound is not worth recording a run again.
constexpr size_t kShareWorthPlanning = 64;
// Planning takes time that grows with the square of this.
constexpr size_t kMostPlannedTensors = 1 << 15;

std::atomic<int64_t> bytes_held{0};

size_t aligned(size_t size) { return (size + kAlignment - 1) / kAlignment * kAlignment; }

int64_t bound(int device) {
  const size_t share = device_properties(device).totalGlobalMem / kShareOfDevice >> 20;
  const size_t allowed = memory_limit::in_bytes().value_or(SIZE_MAX) / kShareOfLimit >> 20;
  return environment_mebibytes("NVGPU_REPLAY_MIB",
                               std::min(std::max(share, kLeastMebibytes), allowed));
}

}  // namespace

ReplayPool::~ReplayPool() { bytes_held -= held_bytes_; }

std::shared_ptr<phi::Allocation> ReplayPool::take(phi::Allocator& source, size_t size) {
  const size_t wanted = aligned(std::max<size_t>(size, 1));
  const std::lock_guard lock(mutex_);
  char* const planned = planned_place(wanted);
  char* const start = planned ? planned : best_place(source, wanted);
  if (!start) return nullptr;
  const auto gap = std::prev(gaps_.upper_bound(start));
  char *const first = gap->first, *const end = first + gap->second;
  remove_gap(gap);
  if (first < start) add_gap(first, start - first);
  if (start + wanted < end) add_gap(start + wanted, end - start - wanted);
  most_taken_bytes_ = std::max(most_taken_bytes_, taken_bytes_ += wanted);
  last_run_.push_back({wanted});
  return {
      new phi::Allocation(start, size, block_around(start, size)->memory->place()),
      [pool = shared_from_this(), wanted, number = last_run_.size() - 1](phi::Allocation* taken) {
        pool->give_back(static_cast<char*>(taken->ptr()), wanted, number);
        delete taken;
      }};
}

// Null if there is no plan, or if the run has strayed from it.
char* ReplayPool::planned_place(size_t size) const {
  const size_t number = last_run_.size();
  if (number >= places_.size() || places_[number].second != size) return nullptr;
  char* const place = places_[number].first;
  const auto after = gaps_.upper_bound(place);
  if (after == gaps_.begin()) return nullptr;
  const auto [first, room] = *std::prev(after);
  return place + size <= first + room ? place : nullptr;
}

char* ReplayPool::best_place(phi::Allocator& source, size_t size) {
  if (gaps_by_size_.lower_bound(size) == gaps_by_size_.end()) {
    const size_t needed = std::max(most_taken_bytes_, taken_bytes_ + size);
    const bool is_wasteful = held_bytes_ + size > needed + bound(device_) / kShareWorthPlanning;
    if (is_wasteful && rehearsal_ == Rehearsal::kPossible) rehearsal_ = Rehearsal::kUnderWay;
    if (rehearsal_ == Rehearsal::kUnderWay) free_idle_blocks();
    const size_t ample = aligned(kept_bytes_ / kShareOfGrowth);
    if (!(ample > size && grow(source, ample)) && !grow(source, size)) return nullptr;
  }
  return gaps_by_size_.lower_bound(size)->second;
}

bool ReplayPool::grow(phi::Allocator& source, size_t size) {
  if (bytes_held + static_cast<int64_t>(size) > bound(device_)) return false;
  std::shared_ptr<phi::Allocation> memory;
  try {
    memory = source.Allocate(size);
  } catch (const paddle::memory::allocation::BadAlloc&) {
    return false;
  }
  char* const start = static_cast<char*>(memory->ptr());
  bytes_held += memory->size(), held_bytes_ += memory->size();
  add_gap(start, memory->size());
  blocks_[start] = {std::move(memory)};
  return true;
}

// Gaps are joined within a block, but not across two that happen to touch.
void ReplayPool::give_back(char* start, size_t size, size_t number) {
  const std::lock_guard lock(mutex_);
  taken_bytes_ -= size;
  last_run_[number].end = last_run_.size();
  const auto after = gaps_.find(start + size);
  if (after != gaps_.end() && !blocks_.count(after->first)) {
    size += after->second;
    remove_gap(after);
  }
  auto before = gaps_.lower_bound(start);
  if (before != gaps_.begin() && !blocks_.count(start)) {
    --before;
    if (before->first + before->second == start) {
      start = before->first, size += before->second;
      remove_gap(before);
    }
  }
  add_gap(start, size);
}

void ReplayPool::add_gap(char* start, size_t size) {
  gaps_[start] = size;
  gaps_by_size_.emplace_hint(gaps_by_size_.lower_bound(size), size, start);
}

void ReplayPool::remove_gap(Gaps::iterator gap) {
  auto entry = gaps_by_size_.lower_bound(gap->second);
  while (entry->second != gap->first) ++entry;
  gaps_by_size_.erase(entry);
  gaps_.erase(gap);
}

const ReplayPool::Block* ReplayPool::block_around(const void* address, size_t size) const {
  const char* const first = static_cast<const char*>(address);
  const auto after = blocks_.upper_bound(first);
  if (after == blocks_.begin()) return nullptr;
  const auto& [start, block] = *std::prev(after);
  return first + size <= start + block.memory->size() ? &block : nullptr;
}

std::shared_ptr<phi::Allocation> ReplayPool::block_at(const void* address) const {
  const std::lock_guard lock(mutex_);
  const Block* const block = block_around(address, 1);
  return block ? block->memory : nullptr;
}

bool ReplayPool::covers(const void* address, size_t size) const {
  const std::lock_guard lock(mutex_);
  return block_around(address, size);
}

size_t ReplayPool::taken_bytes() const {
  const std::lock_guard lock(mutex_);
  return taken_bytes_;
}

void ReplayPool::keep_blocks() {
  const std::lock_guard lock(mutex_);
  rehearsal_ = Rehearsal::kOver;
  for (auto& [start, block] : blocks_) {
    if (!std::exchange(block.is_kept, true)) kept_bytes_ += block.memory->size();
  }
}

void ReplayPool::shrink() {
  const std::lock_guard lock(mutex_);
  free_idle_blocks();
}

void ReplayPool::free_idle_blocks() {
  for (auto at = blocks_.begin(); at != blocks_.end();) {
    const phi::Allocation& memory = *at->second.memory;
    const auto gap =
        at->second.is_kept ? gaps_.end() : gaps_.find(static_cast<char*>(memory.ptr()));
    if (gap == gaps_.end() || gap->second != memory.size()) {
      ++at;
      continue;
    }
    remove_gap(gap);
    bytes_held -= memory.size(), held_bytes_ -= memory.size();
    at = blocks_.erase(at);
  }
}

bool ReplayPool::is_rehearsal() const {
  const std::lock_guard lock(mutex_);
  return rehearsal_ == Rehearsal::kUnderWay;
}

void ReplayPool::begin_run(phi::Allocator& source) {
  const std::lock_guard lock(mutex_);
  const bool has_rehearsed = rehearsal_ == Rehearsal::kUnderWay;
  if (has_rehearsed) rehearsal_ = Rehearsal::kOver;
  places_.clear();
  if (taken_bytes_ > 0) return;
  const std::vector<Lifetime> tensors = std::exchange(last_run_, {});
  if (!has_rehearsed || tensors.empty() || tensors.size() > kMostPlannedTensors) return;

  const MemoryPlan plan = plan_memory(tensors);
  free_idle_blocks();
  {  // or Paddle would hold the rehearsal's blocks beside the new one
    const auto no_captures = Recording::hold_off_captures();
    release_cached_memory();
  }
  if (!grow(source, plan.bytes)) return;
  for (size_t i = 0; i < tensors.size(); ++i) {
    places_.emplace_back(gaps_.begin()->first + plan.offsets[i], tensors[i].bytes);
  }
}

int64_t ReplayPool::bytes_in_all_pools() { return bytes_held; }

}  // namespace nvgpu
