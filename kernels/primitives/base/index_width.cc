#include "kernels/primitives/base/index_width.h"

#include <atomic>

#include "headers/error.h"
#include "kernels/device/sizes.h"

namespace nvgpu {
namespace {

constexpr int64_t kLargestNarrowIndex = UINT32_MAX;
constexpr int64_t kSmallestLimit = 4;  // a loop cannot be cut below one element
std::atomic<int64_t> limit_in_use{kLargestNarrowIndex};

}  // namespace

int64_t narrow_index_limit() { return limit_in_use.load(std::memory_order_relaxed); }

void set_narrow_index_limit(int64_t limit) {
  require(limit >= kSmallestLimit && limit <= kLargestNarrowIndex, "the index limit ", limit,
          " is outside [", kSmallestLimit, ", ", kLargestNarrowIndex, "]");
  limit_in_use = limit;
}

RangeForm range_form(int64_t count) {
  require(count >= 0, "cannot loop over ", count, " elements");
  if (count == 0) return RangeForm::kNoLaunch;
  if (count <= kBlockSize) return RangeForm::kOneBlock;
  // The idle threads of the last block compute an index too, and it must not wrap.
  return round_up(count, kBlockSize) <= narrow_index_limit() ? RangeForm::kNarrow
                                                             : RangeForm::kWide;
}

}  // namespace nvgpu
