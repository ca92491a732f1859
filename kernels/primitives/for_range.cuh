#pragma once

#include "kernels/primitives/launch.cuh"

namespace nvgpu {

template <class Index, class Body>
__global__ void for_range_kernel(Index count, Body body) {
  const Index i = static_cast<Index>(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i < count) body(i);
}

// Calls body(i) for each i in [0, count), one thread each. The index is uint32_t or int64_t,
// so the body takes an int64_t or is a template; an int would wrap at 2^31.
template <class Body>
void for_range(Context& ctx, int64_t count, const Body& body) {
  const LaunchShape whole_blocks{ceil_div(count, kBlockSize)};
  switch (range_form(count)) {
    case RangeForm::kNoLaunch: return;
    case RangeForm::kOneBlock:
      return launch(ctx, for_range_kernel<uint32_t, Body>, {1, static_cast<int>(count)}, count,
                    body);
    case RangeForm::kNarrow:
      return launch(ctx, for_range_kernel<uint32_t, Body>, whole_blocks, count, body);
    case RangeForm::kWide:
      return launch(ctx, for_range_kernel<int64_t, Body>, whole_blocks, count, body);
  }
}

}  // namespace nvgpu
