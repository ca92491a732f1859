#pragma once

// What the losses with integer labels share.

#include "kernels/primitives/copy.h"
#include "kernels/primitives/index_range.cuh"

namespace nvgpu {

constexpr int64_t kNoClass = -1;

// The class that a label names: kNoClass if it is ignored, or out of range, which is reported.
struct Classes {
  IndexRange range;
  int64_t ignore_index;

  __device__ int64_t operator()(int64_t label) const {
    return label != ignore_index && range.resolve(label) ? label : kNoClass;
  }
};

// Integers of any type, as dense int64. `name` is the argument's.
inline View dense_integers(Context& ctx, const View& values, const char* name) {
  require(!is_floating(values.dtype) && !is_complex(values.dtype), name, " must be integers, not ",
          values.dtype);
  return densified(ctx, converted(ctx, values, DType::kInt64));
}

// The same, with one for each element of `shape`.
inline View hard_labels(Context& ctx, const View& label, const Dims& shape) {
  require(label.numel() == shape.product(), "labels of shape ", label.shape, " do not fit shape ",
          shape);
  return dense_integers(ctx, label, "hard labels").reshape(shape);
}

}  // namespace nvgpu
