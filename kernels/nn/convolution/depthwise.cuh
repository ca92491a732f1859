#pragma once

// What the depthwise kernels of both memory orders share.

#include <algorithm>

#include "kernels/nn/convolution/paths.h"
#include "kernels/primitives/base/index_width.h"
#include "kernels/primitives/plans/offsets.h"

namespace nvgpu::depthwise {

// One spatial axis of a layer. A forward pass has x as its source and y as its result, and the
// gradient of x has them the other way round.
struct Axis {
  int x_size, y_size, taps, dilation, padding;
  FastDivisor stride;

  Axis(const ConvOperands& operands, const Convolution& how, int d)
      : x_size(operands.x.shape[2 + d]),
        y_size(operands.y.shape[2 + d]),
        taps(operands.w.shape[2 + d]),
        dilation(how.dilations[d]),
        padding(how.padding[d]),
        stride(how.strides[d]) {}

  template <bool kForward>
  __host__ __device__ int source_size() const {
    return kForward ? x_size : y_size;
  }
  template <bool kForward>
  __host__ __device__ int result_size() const {
    return kForward ? y_size : x_size;
  }

  // The position that a tap ties to a result's, or -1.
  template <bool kForward>
  __device__ int source(int own, int tap) const {
    const int step = stride.divisor(), shift = tap * dilation - padding;
    if (!kForward && own < shift) return -1;
    const int at = kForward ? own * step + shift : static_cast<int>(stride.quotient(own - shift));
    if (!kForward && at * step != own - shift) return -1;
    return at >= 0 && at < source_size<kForward>() ? at : -1;
  }
};

// Whether an int holds every offset and position, if threads look up to `overshoot` results or taps
// past the last.
inline bool fits_32_bits(const ConvOperands& operands, const Convolution& how, int overshoot) {
  const auto& [x, w, y] = operands;
  for (int d = 0; d < 2; ++d) {
    const int64_t reach = (y.shape[2 + d] + overshoot) * how.strides[d] + how.padding[d] +
                          (w.shape[2 + d] + overshoot) * how.dilations[d];
    if (reach > INT32_MAX / 2) return false;
  }
  return std::max({x.numel(), w.numel(), y.numel()}) <= narrow_offset_limit() / 2;
}

}  // namespace nvgpu::depthwise
