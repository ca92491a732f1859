#pragma once

// Reading images between their pixels, and the gradients of that.

#include "kernels/device/atomics.cuh"
#include "kernels/primitives/copy.h"
#include "kernels/vision/pixels.cuh"

namespace nvgpu {

// The 2^R pixels around a point, along the last R axes. Those outside the image are zero, and a
// point that is NaN gives NaN.
template <class A, int R>
class Corners {
 public:
  template <class T>
  __device__ Corners(const Images<T>& images, const A (&point)[R], bool nearest_only = false) {
#pragma unroll
    for (int d = 0; d < R; ++d) {
      const int size = images.sizes[kSpatialAxes - R + d];
      // From -2 down and from `size` up both pixels are outside, so clamping there changes nothing,
      // and makes the point fit an int. A NaN passes into the fraction alone.
      const A at = minimum(maximum(nearest_only ? rint(point[d]) : point[d], A(-2)), A(size));
      const int low = fmax(floor(at), A(-2));
      fractions_[d] = at - low;
      inside_[d][0] = low >= 0 && low < size;
      inside_[d][1] = low >= -1 && low < size - 1 && !nearest_only;
      strides_[d] = images.strides[kSpatialAxes - R + d];
      origin_ += low * strides_[d];  // unsigned, since it may wrap for a corner outside
    }
  }

  template <class T>
  __device__ A value(const T* plane) const {
    return slope(plane, kNoAxis);
  }

  // The derivative of the value by the point's coordinate.
  template <class T>
  __device__ A slope(const T* plane, int axis) const {
    A total = 0;
#pragma unroll
    for (int corner = 0; corner < kCount; ++corner) {
      total += weight(corner, axis) * (has(corner) ? widen(plane[offset(corner)]) : A(0));
    }
    return total;
  }

  // The gradient of `value` for the pixels.
  __device__ void add(A* plane, A dvalue) const {
#pragma unroll
    for (int corner = 0; corner < kCount; ++corner) {
      if (has(corner)) atomic_add(plane + offset(corner), weight(corner, kNoAxis) * dvalue);
    }
  }

 private:
  static constexpr int kCount = 1 << R, kNoAxis = -1;

  __device__ static int side(int corner, int d) { return corner >> (R - 1 - d) & 1; }

  __device__ bool has(int corner) const {
    bool all = true;
#pragma unroll
    for (int d = 0; d < R; ++d) all &= inside_[d][side(corner, d)];
    return all;
  }
  __device__ int offset(int corner) const {
    uint32_t total = origin_;
#pragma unroll
    for (int d = 0; d < R; ++d) total += side(corner, d) * strides_[d];
    return total;
  }
  __device__ A weight(int corner, int differentiated) const {
    A product = 1;
#pragma unroll
    for (int d = 0; d < R; ++d) {
      const A high = d == differentiated ? 1 : fractions_[d];
      const A low = d == differentiated ? -1 : 1 - fractions_[d];
      product *= side(corner, d) ? high : low;
    }
    return product;
  }

  uint32_t origin_ = 0, strides_[R];
  A fractions_[R];
  bool inside_[R][2];
};

// Calls add_to(totals) with zeros in the compute type of `gradient`, which then gets the result.
template <class AddTo>
void accumulate_gradient(Context& ctx, const View& gradient, AddTo add_to) {
  if (gradient.empty()) return;
  const View totals =
      staging_for(ctx, gradient, channel_order(gradient), compute_dtype(gradient.dtype));
  fill(ctx, 0, totals);
  add_to(totals);
  copy(ctx, totals, gradient);
}

}  // namespace nvgpu
