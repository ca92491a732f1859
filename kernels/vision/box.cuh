#pragma once

// What the ops on bounding boxes share. They work on dense float or double, since a half type
// cannot hold a coordinate to the pixel.

#include <vector>

#include "kernels/device/numbers/math.cuh"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/for_range.cuh"

namespace nvgpu {

using BoxTypes = WideFloats;

// Where coordinates count pixels, a box includes its last row and column, and `extra` is 1.
template <class A>
struct Box {
  A left, top, right, bottom;

  __device__ static Box around(A x, A y, A width, A height) {
    return {x - width / 2, y - height / 2, x + width / 2, y + height / 2};
  }

  __device__ A width(A extra) const { return right - left + extra; }
  __device__ A height(A extra) const { return bottom - top + extra; }
  __device__ A area(A extra) const {
    return right < left || bottom < top ? 0 : width(extra) * height(extra);
  }

  // Intersection over union. It is NaN for two boxes that touch and have no area.
  __device__ A overlap(const Box& other, A extra) const {
    const Box common{fmax(left, other.left), fmax(top, other.top), fmin(right, other.right),
                     fmin(bottom, other.bottom)};
    if (common.right < common.left || common.bottom < common.top) return 0;
    return common.area(extra) / (area(extra) + other.area(extra) - common.area(extra));
  }

  // The centre moves by shares of the sides, which grow by exponentials.
  __device__ Box moved(A dx, A dy, A dwidth, A dheight, A extra) const {
    Box box = around(left + (dx + A(0.5)) * width(extra), top + (dy + A(0.5)) * height(extra),
                     exp(dwidth) * width(extra), exp(dheight) * height(extra));
    box.right -= extra, box.bottom -= extra;
    return box;
  }

  __device__ Box clipped(A last_x, A last_y) const {
    const auto within = [](A at, A last) { return maximum(minimum(at, last), A(0)); };
    return {within(left, last_x), within(top, last_y), within(right, last_x),
            within(bottom, last_y)};
  }
};

template <class T>
const T* elements_as(Context& ctx, const View& view) {
  return densified(ctx, converted(ctx, view, kDType<T>)).template as<T>();
}

template <class A>
const Box<A>* boxes_as(Context& ctx, const View& view) {
  return reinterpret_cast<const Box<A>*>(elements_as<A>(ctx, view));
}

// Where to compute a dense output. A copy to `out` then completes it, and is free if they are one.
inline View wide_staging(Context& ctx, const View& out) {
  return is_half(out.dtype) ? ctx.scratch(DType::kFloat32, out.shape) : out;
}

template <class T>
const T* uploaded(Context& ctx, const std::vector<T>& values) {
  return static_cast<const T*>(ctx.upload(values.data(), values.size() * sizeof(T)));
}

}  // namespace nvgpu
