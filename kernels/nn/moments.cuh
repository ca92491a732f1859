#pragma once

#include "kernels/device/numbers/math.cuh"

namespace nvgpu {

// The mean and variance of some values, in a form that two sets merge in without cancellation.
template <class A>
struct Moments {
  A count = 0, mean = 0;
  A squares = 0;  // the sum of squared distances from the mean

  // From the sums of (value - centre) and its square. Any of the values makes a good centre.
  __device__ static Moments around(A centre, A count, A sum, A sum_of_squares) {
    if (count == 0) return {};
    const A shift = sum / count;
    return {count, centre + shift, maximum(sum_of_squares - sum * shift, A(0))};
  }

  __device__ Moments operator+(const Moments& other) const {
    if (other.count == 0) return *this;
    if (count == 0) return other;
    const A total = count + other.count, share = fast_divide(other.count, total);
    const A gap = other.mean - mean;
    return {total, mean + gap * share, squares + other.squares + gap * gap * (count * share)};
  }

  __device__ A variance() const { return squares / count; }
};

}  // namespace nvgpu
