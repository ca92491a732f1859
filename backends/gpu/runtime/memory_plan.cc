#include "backends/gpu/runtime/memory_plan.h"

#include <algorithm>
#include <numeric>

namespace nvgpu {

// The largest go first, each as low as it fits, so that small ones cannot break up their room.
MemoryPlan plan_memory(const std::vector<Lifetime>& tensors) {
  struct Placed {
    size_t offset, bytes, begin, end;
  };
  std::vector<size_t> order(tensors.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](size_t a, size_t b) { return tensors[a].bytes > tensors[b].bytes; });

  MemoryPlan plan{std::vector<size_t>(tensors.size())};
  std::vector<Placed> by_offset;
  for (const size_t number : order) {
    Placed own{0, tensors[number].bytes, number, tensors[number].end};
    for (const Placed& other : by_offset) {
      if (other.offset >= own.offset + own.bytes) break;
      const bool meets = other.begin < own.end && own.begin < other.end;
      if (meets) own.offset = std::max(own.offset, other.offset + other.bytes);
    }
    const auto is_lower = [&](const Placed& other) { return other.offset <= own.offset; };
    by_offset.insert(std::partition_point(by_offset.begin(), by_offset.end(), is_lower), own);
    plan.offsets[number] = own.offset;
    plan.bytes = std::max(plan.bytes, own.offset + own.bytes);
  }
  return plan;
}

}  // namespace nvgpu
