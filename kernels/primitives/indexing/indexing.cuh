#pragma once

// What the files behind indexing.h share.

#include "kernels/device/numbers/math.cuh"
#include "kernels/primitives/dispatch.cuh"
#include "kernels/primitives/index_range.cuh"
#include "kernels/primitives/indexing.h"

namespace nvgpu {

inline void require_indices(const View& index) {
  require(index.dtype == DType::kInt32 || index.dtype == DType::kInt64,
          "indices must be int32 or int64, not ", index.dtype);
}

inline IndexRange index_range(const Context& ctx, int64_t length, Negatives negatives) {
  return negatives == Negatives::kWrap ? IndexRange::wrapping(ctx, length)
                                       : IndexRange::from_zero(ctx, length);
}

// For each position of a loop, the element of `indexed` that has index 0 along `axis`.
View row_starts(const View& indexed, int axis, const Dims& loop);

// Calls visitor(combiner, T{}) for a mode other than kAssign. Complex numbers and bools only add.
template <class Set, class Visitor>
void dispatch_combiner(ScatterMode mode, DType dtype, Visitor visitor) {
  const auto with = [&](auto combiner) {
    dispatch<Set>(dtype, [&](auto zero) { visitor(combiner, zero); });
  };
  switch (mode) {
    case ScatterMode::kMultiply: return with(Times{});
    case ScatterMode::kMinimum: return with(Smaller{});
    case ScatterMode::kMaximum: return with(Larger{});
    default: return with(Plus{});
  }
}

// The whole of scatter, through shared memory, if the rows along `axis` suit that.
// `index` and `values` have one shape.
bool try_scatter_by_rows(Context& ctx, const View& initial, int axis, const View& index,
                         const View& values, ScatterMode mode, const View& out,
                         const IndexRange& range);

}  // namespace nvgpu
