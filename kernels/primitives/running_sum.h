#pragma once

// The commonest scan, compiled once. Others are written with scan.cuh.

#include "headers/context.h"
#include "kernels/primitives/scan_form.h"

namespace nvgpu {

// Any views of one shape, which may overlap. `x` is converted to the dtype of `out`; half types
// accumulate in float. Results are the same from run to run.
void running_sum(Context& ctx, const View& x, int axis, const View& out, ScanForm form = {});

// The same, into dense scratch memory of the dtype of `x`.
View running_sums(Context& ctx, const View& x, int axis, ScanForm form = {});

}  // namespace nvgpu
