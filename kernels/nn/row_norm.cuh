#pragma once

// What the general and the tuned kernels of layer norm share.

#include "headers/nn/layer_norm_kernel.h"
#include "kernels/nn/normalization.cuh"

namespace nvgpu {

// Maps a row to zero mean and unit variance.
template <class A>
struct Standardizer {
  A mean, inverse_deviation;
  __device__ A operator()(A x) const { return (x - mean) * inverse_deviation; }
};

template <class A>
class RowNorm {
 public:
  RowNorm(const RowStatistics& statistics, double epsilon, int64_t length)
      : mean_(statistics.mean ? statistics.mean->as<A>() : nullptr),
        spread_(statistics.spread.as<A>()),
        spread_is_variance_(statistics.kind == Spread::kVariance),
        epsilon_(epsilon),
        length_(length) {}

  __device__ bool is_centred() const { return mean_ != nullptr; }
  __device__ A average(A sum) const { return sum / length_; }

  __device__ Standardizer<A> standardizer(A mean, A variance) const {
    return {mean, 1 / sqrt(variance + epsilon_)};
  }
  __device__ void save(int64_t row, A mean, A variance) const {
    if (is_centred()) mean_[row] = mean;
    spread_[row] = spread_is_variance_ ? variance : standardizer(mean, variance).inverse_deviation;
  }

  struct Saved {
    A mean, spread;
  };
  __device__ Saved load(int64_t row) const { return {is_centred() ? mean_[row] : 0, spread_[row]}; }
  __device__ Standardizer<A> standardizer(const Saved& saved) const {
    return spread_is_variance_ ? standardizer(saved.mean, saved.spread)
                               : Standardizer<A>{saved.mean, saved.spread};
  }
  __device__ Standardizer<A> saved(int64_t row) const { return standardizer(load(row)); }

  // From the row's sums of g and g * standardized x, where g is dout * scale.
  __device__ GradientSums<A> averages(const GradientSums<A>& sums) const {
    return {is_centred() ? average(sums.plain) : 0, average(sums.weighted)};
  }

 private:
  A* mean_;
  A* spread_;
  bool spread_is_variance_;
  A epsilon_, length_;
};

template <class A>
__device__ A input_gradient(const Standardizer<A>& standardize, const GradientSums<A>& averages,
                            A x, A g) {
  return (g - averages.plain - standardize(x) * averages.weighted) * standardize.inverse_deviation;
}

}  // namespace nvgpu
