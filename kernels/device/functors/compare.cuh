#pragma once

#include "kernels/device/numbers/math.cuh"

namespace nvgpu {

struct Equal {
  bool negated;

  template <class A>
  __device__ bool operator()(A x, A y) const {
    return (x == y) != negated;
  }
};

struct Less {
  bool or_equal;

  template <class A>
  __device__ bool operator()(A x, A y) const {
    if constexpr (kIsComplex<A>) {
      return !is_nan(x) && !is_nan(y) && (x.re == y.re ? (*this)(x.im, y.im) : x.re < y.re);
    } else {
      return or_equal ? x <= y : x < y;
    }
  }
};

struct IsClose {
  Scalar relative, absolute;
  bool equal_nan;

  template <class A>
  __device__ bool operator()(A x, A y) const {
    using R = Real<A>;
    if (is_nan(x) || is_nan(y)) return equal_nan && is_nan(x) && is_nan(y);
    const R allowed = scalar_as<R>(absolute) + scalar_as<R>(relative) * abs(y);
    const R distance = abs(x - y);
    return x == y || (distance <= allowed && distance < infinity<R>());
  }
};

// Gives `if_found` for the kinds of value that it looks for.
struct Classify {
  bool nans, infinities, if_found;

  template <class A>
  __device__ bool finds(A x) const {
    if constexpr (kIsComplex<A>) {
      return finds(x.re) || finds(x.im);
    } else {
      return (nans && is_nan(x)) || (infinities && isinf(x));
    }
  }
  template <class A>
  __device__ bool operator()(A x) const {
    return finds(x) == if_found;
  }
};

}  // namespace nvgpu
