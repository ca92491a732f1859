#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <mutex>
#include <vector>

namespace nvgpu {

using PlanKey = std::vector<int64_t>;

// Forgets the plan that was used least recently.
template <class Plan, size_t kCapacity>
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

  const Plan* find(const PlanKey& key) {
    const auto found = index_.find(key);
    if (found == index_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found->second);
    return &found->second->second;
  }

  void insert(const PlanKey& key, const Plan& plan) {
    entries_.emplace_front(key, plan);
    index_[key] = entries_.begin();
    if (entries_.size() <= kCapacity) return;
    index_.erase(entries_.back().first);
    entries_.pop_back();
  }

 private:
  using Entries = std::list<std::pair<PlanKey, Plan>>;
  Entries entries_;
  std::map<PlanKey, typename Entries::iterator> index_;
};

}  // namespace nvgpu
