#pragma once

// What the registrations of detection ops share.

#include "backends/gpu/register/kernel.h"
#include "backends/gpu/register/packed_sequences.h"

namespace nvgpu {

// How many of the boxes belong to each image. Old models have no tensor for that, and say it in the
// boxes' level of detail, or not at all if there is one image.
inline View box_counts(Call& call, const Tensor& boxes, const OptionalTensor& counts) {
  return counts ? view(*counts) : PackedSequences(boxes).lengths(call);
}

// Paddle infers no dtype for some outputs of detection ops.
class LateTyped final : public LateOutput {
 public:
  LateTyped(Call& call, Tensor* out, DType dtype) : call_(call), out_(out), dtype_(dtype) {}
  View allocate(const Dims& shape) const override { return call_.allocate(out_, shape, dtype_); }

 private:
  Call& call_;
  Tensor* out_;
  DType dtype_;
};

inline void require_boxes(const char* name, const Dims& shape, int rank) {
  require(shape.size() == rank && shape.back() == 4, name, " must have ", rank,
          " dimensions, the last of size 4, but has shape ", shape);
}

}  // namespace nvgpu
