#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "kernels/libraries/shared_library.h"

namespace nvgpu {

using PlanKey = std::vector<int64_t>;

// Forgets the plan that was used least recently.
template <class Plan, size_t kCapacity, class Key = PlanKey>
class PlanCache {
 public:
  // A cache goes with a library's handle, so only one thread at a time uses it. Like the handle it
  // is never destroyed.
  static PlanCache& of(const void* handle) {
    static std::mutex mutex;
    static auto& caches = *new std::map<const void*, PlanCache>;
    const std::lock_guard lock(mutex);
    return caches[handle];
  }

  // The plan for `key`, from make() if there is none yet. It lasts until the next call.
  // A refusal is a plan that is false. One that a full device may have caused is not remembered.
  template <class Make>
  Plan& get(const Key& key, Make make) {
    if (const auto found = index_.find(key); found != index_.end()) {
      entries_.splice(entries_.begin(), entries_, found->second);
    } else {
      const bool has_room = make_room_for_library();
      Plan plan = make();
      if (!plan && !has_room) return passing_refusal_.emplace(std::move(plan));
      entries_.emplace_front(key, std::move(plan));
      index_[key] = entries_.begin();
    }
    if (entries_.size() > kCapacity) {
      index_.erase(entries_.back().first);
      entries_.pop_back();
    }
    return entries_.front().second;
  }

 private:
  using Entries = std::list<std::pair<Key, Plan>>;
  Entries entries_;
  std::optional<Plan> passing_refusal_;
  std::map<Key, typename Entries::iterator> index_;
};

}  // namespace nvgpu
