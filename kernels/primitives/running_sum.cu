#include "kernels/primitives/running_sum.h"
#include "kernels/primitives/scan.cuh"

namespace nvgpu {

void running_sum(Context& ctx, const View& x, int axis, const View& out, ScanForm form) {
  scan<Join<Inexact, Types<int64_t>>, Plus>(ctx, x, axis, out, form);
}

View running_sums(Context& ctx, const View& x, int axis, ScanForm form) {
  const View out = ctx.scratch(x.dtype, x.shape);
  running_sum(ctx, x, axis, out, form);
  return out;
}

}  // namespace nvgpu
