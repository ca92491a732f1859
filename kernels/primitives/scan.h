#pragma once

// Running sums, products and extremes along one axis. Results are the same from run to run.

#include "headers/context.h"

namespace nvgpu {

enum class ScanOp { kSum, kProduct, kMaximum, kMinimum, kLogSumExp };

struct ScanForm {
  bool exclusive = false;  // each result leaves its own element out
  bool reverse = false;    // from the last element to the first
};

// Any views of one shape, which may overlap. `x` is converted to the dtype of `out`; half types
// accumulate in float. Maximum and minimum pass a NaN on.
void scan(Context& ctx, ScanOp op, const View& x, int axis, const View& out, ScanForm form = {});

// The same, into dense scratch memory of the dtype of `x`.
View scanned(Context& ctx, ScanOp op, const View& x, int axis, ScanForm form = {});

}  // namespace nvgpu
