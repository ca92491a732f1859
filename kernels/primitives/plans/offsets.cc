#include "kernels/primitives/plans/offsets.h"

#include "headers/error.h"
#include "kernels/primitives/base/index_width.h"

namespace nvgpu {

FastDivisor::FastDivisor(int64_t divisor) : divisor_(divisor > 0 ? divisor : 1) {
  while ((uint64_t{1} << shift_) < divisor_) ++shift_;
  multiplier_ = (((uint64_t{1} << shift_) - divisor_) << 32) / divisor_ + 1;
}

void merge_dimensions(Dims& shape, Dims& strides) {
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    const int next = axis + 1;
    const bool continues = next < shape.size() && strides[axis] == strides[next] * shape[next];
    if (!continues && shape[axis] != 1) continue;
    if (continues) shape[next] *= shape[axis];
    shape.erase(axis);
    strides.erase(axis);
  }
}

Offsets::Offsets(Dims shape, Dims strides) : narrow_(shape.product() <= narrow_offset_limit()) {
  merge_dimensions(shape, strides);
  if (shape.empty()) return;
  if (shape.size() > kMaxRank) {
    fail(ErrorKind::kUnsupported, "shape ", shape, " has more than ", kMaxRank, " dimensions");
  }
  rank_ = shape.size();
  outer_stride_ = strides[0];
  for (int d = 0; d < rank_; ++d) {
    sizes_[d] = shape[rank_ - 1 - d];
    strides_[d] = strides[rank_ - 1 - d];
    if (narrow_ && d < rank_ - 1) divisors_[d] = FastDivisor(sizes_[d]);
  }
}

Offsets::Offsets(const View& view) : Offsets(view.shape, view.strides) {}

bool Offsets::outer_strides_divide_by(int64_t count) const {
  for (int d = 1; d < rank_; ++d) {
    if (strides_[d] % count != 0) return false;
  }
  return true;
}

Offsets row_offsets(const View& view, int axis) {
  return Offsets(view.shape.with(axis, 1), view.strides);
}

}  // namespace nvgpu
