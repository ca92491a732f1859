#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

namespace nvgpu {

// How many of [0, length) satisfy `holds`, given that those come first.
template <class Predicate>
__device__ int64_t count_leading(int64_t length, Predicate holds) {
  int64_t low = 0, high = length;
  while (low < high) {
    const int64_t middle = (low + high) >> 1;
    if (holds(middle)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

}  // namespace nvgpu
