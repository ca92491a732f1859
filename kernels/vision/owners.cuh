#pragma once

// Detection ops list the boxes of a whole batch together, and give a count for each image.

#include "kernels/device/binary_search.cuh"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/indexing/indexing.cuh"
#include "kernels/primitives/running_sum.h"

namespace nvgpu {

class Owners {
 public:
  Owners(Context& ctx, const View& counts)
      : images_(counts.numel()), range_(IndexRange::from_zero(ctx, images_)) {
    require_indices(counts);
    const View ends = ctx.scratch(DType::kInt64, {images_});
    running_sum(ctx, reshaped(ctx, counts, ends.shape), 0, ends);
    ends_ = ends.as<int64_t>();
  }

  // False, and an IndexError, if the counts do not reach as far as this box.
  __device__ bool find(int64_t box, int64_t& image) const {
    image = count_leading(images_, [&](int64_t i) { return ends_[i] <= box; });
    return range_.resolve(image);
  }

 private:
  int64_t images_;
  IndexRange range_;
  const int64_t* ends_;
};

}  // namespace nvgpu
