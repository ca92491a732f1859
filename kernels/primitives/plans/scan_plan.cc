#include "kernels/primitives/plans/scan_plan.h"

#include <algorithm>

#include "kernels/device/sizes.h"

namespace nvgpu::scanning {
namespace {

// With fewer threads than this on a multiprocessor, reading the data twice is the smaller loss.
constexpr int kFewestBusyThreads = 512;
constexpr int kFullMultiprocessor = 2048;

// Splitting takes two more launches, which cost as much as walking a column of this length.
constexpr int kLongestUnsplitColumn = 128;
constexpr int kShortestPart = 32;

}  // namespace

View writable(Context& ctx, const View& wanted, DType dtype, const View* inputs, int count) {
  const auto is_safe = [&](const View& input) {
    return same_elements(input, wanted) || !may_overlap(input, wanted);
  };
  const bool is_direct =
      wanted.dtype == dtype && wanted.is_dense() && std::all_of(inputs, inputs + count, is_safe);
  return is_direct ? wanted : ctx.scratch(dtype, wanted.shape);
}

int64_t length_of_parts(const Context& ctx, int64_t length, int64_t columns) {
  if (length <= kLongestUnsplitColumn || columns >= ctx.sm_count * kFewestBusyThreads) {
    return length;
  }
  const int64_t parts = ctx.sm_count * kFullMultiprocessor / columns;
  return round_up(ceil_div(length, parts), kShortestPart);
}

}  // namespace nvgpu::scanning
