#pragma once

// Detection ops list the boxes of a whole batch together, and give a count for each image.

#include "kernels/device/binary_search.cuh"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/indexing/indexing.cuh"
#include "kernels/primitives/running_sum.h"

namespace nvgpu {

class Owners {
 public:
  Owners(Context& ctx, const View& counts, int64_t boxes)
      : images_(counts.numel()),
        boxes_(boxes),
        range_(IndexRange::from_zero(ctx, images_)),
        check_(ctx, "the images' counts must add up to the number of boxes, but give") {
    require_indices(counts);
    const View ends = ctx.scratch(DType::kInt64, {images_});
    running_sum(ctx, reshaped(ctx, counts, ends.shape), 0, ends);
    ends_ = ends.as<int64_t>();
  }

  // False, and an error, if the counts do not reach as far as this box or go past the last.
  __device__ bool find(int64_t box, int64_t& image) const {
    image = count_leading(images_, [&](int64_t i) { return ends_[i] <= box; });
    return range_.resolve(image) && check_(ends_[images_ - 1] <= boxes_, ends_[images_ - 1]);
  }

 private:
  int64_t images_, boxes_;
  IndexRange range_;
  ValueCheck check_;
  const int64_t* ends_;
};

}  // namespace nvgpu
