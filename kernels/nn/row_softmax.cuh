#pragma once

#include "kernels/device/numbers/math.cuh"

namespace nvgpu {

// The softmax of a row's first input, for an op of for_each_row.
template <class A>
class RowSoftmax {
 public:
  template <class Row>
  __device__ explicit RowSoftmax(Row& row) {
    const A peak = row.reduce(LargerIgnoringNan{}, [](auto, A x, auto...) { return x; });
    const A total = row.reduce(Plus{}, [=](auto, A x, auto...) { return fast_exp(x - peak); });
    peak_ = peak, share_ = 1 / total, log_total_ = log(total);
  }

  __device__ A probability(A x) const { return fast_exp(x - peak_) * share_; }
  __device__ A log_probability(A x) const { return (x - peak_) - log_total_; }

 private:
  // One instruction, where Larger takes three. A NaN that it drops still reaches the total.
  struct LargerIgnoringNan : Larger {
    __device__ A operator()(A a, A b) const { return fmax(a, b); }
  };

  A peak_, share_, log_total_;
};

}  // namespace nvgpu
