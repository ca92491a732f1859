#pragma once

// What the kernels of all the norms share.

#include "headers/view.h"
#include "kernels/device/numbers/element.cuh"

namespace nvgpu {

// One value per channel, such as a scale or a running mean. Mixed precision gives these a float
// type of their own, and they are too small for a run-time switch on it to matter.
class NormVector {
 public:
  NormVector() = default;
  NormVector(const OptionalView& view, int64_t length, const char* name) {
    if (!view) return;
    require(view->numel() == length && is_floating(view->dtype), "the ", name, " must be ", length,
            " floats, but is ", view->dtype, " of shape ", view->shape);
    data_ = view->data, dtype_ = view->dtype, stride_ = view->flatten().strides[0];
  }

  template <class A>
  __device__ A get(int64_t i, A if_absent) const {
    if (data_) visit(i, [&](auto& value) { if_absent = convert<A>(value); });
    return if_absent;
  }

  // Does nothing if the vector is absent.
  template <class A>
  __device__ void set(int64_t i, A value) const {
    if (data_) visit(i, [&](auto& to) { to = convert<std::decay_t<decltype(to)>>(value); });
  }

 private:
  template <class Visitor>
  __device__ void visit(int64_t i, Visitor visitor) const {
    switch (dtype_) {
      case DType::kFloat16: return visitor(static_cast<float16*>(data_)[i * stride_]);
      case DType::kBFloat16: return visitor(static_cast<bfloat16*>(data_)[i * stride_]);
      case DType::kFloat64: return visitor(static_cast<double*>(data_)[i * stride_]);
      default: return visitor(static_cast<float*>(data_)[i * stride_]);
    }
  }

  void* data_ = nullptr;
  DType dtype_ = DType::kFloat32;
  int64_t stride_ = 0;
};

// The two sums that the gradient of every normalisation needs.
template <class A>
struct GradientSums {
  A plain = 0;     // of dy
  A weighted = 0;  // of dy times the input's distance from its mean

  __device__ GradientSums operator+(const GradientSums& other) const {
    return {plain + other.plain, weighted + other.weighted};
  }
};

}  // namespace nvgpu
