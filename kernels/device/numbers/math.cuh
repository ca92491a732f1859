#pragma once

// Small functions on compute types that many ops share.

#include "kernels/device/numbers/element.cuh"

namespace nvgpu {

template <class A>
__host__ __device__ constexpr A infinity() {
  return std::numeric_limits<A>::infinity();
}
template <class A>
__host__ __device__ constexpr A not_a_number() {
  return std::numeric_limits<A>::quiet_NaN();
}

// The identities of minimum and maximum.
template <class A>
__host__ __device__ constexpr A highest() {
  return std::is_floating_point_v<A> ? infinity<A>() : std::numeric_limits<A>::max();
}
template <class A>
__host__ __device__ constexpr A lowest() {
  if constexpr (std::is_floating_point_v<A>) return -infinity<A>();
  return std::numeric_limits<A>::lowest();
}

template <class A>
__device__ bool is_nan(A x) {
  return x != x;
}

template <class A>
__device__ A conjugate(A x) {
  if constexpr (kIsComplex<A>) x.im = -x.im;
  return x;
}

// What piecewise functions of a complex number compare with their thresholds.
template <class A>
__device__ Real<A> real_part(A x) {
  return convert<Real<A>>(x);
}

// Unlike CUDA's fmax and fmin, these pass a NaN on.
template <class A>
__device__ A maximum(A a, A b) {
  return a > b || is_nan(a) ? a : b;
}
template <class A>
__device__ A minimum(A a, A b) {
  return a < b || is_nan(a) ? a : b;
}

// The hardware's approximations in float, and the exact functions in double. Each is good to a few
// float ulps, except that fast_log's error is absolute (4e-7) near 1, fast_exp's grows with |x|
// (and results below 1e-38 become 0),
// and fast_divide gives 0 for a divisor above 2^126.
__device__ inline float fast_exp(float x) {
#ifdef __CUDA_ARCH__
  // __expf spends three more instructions on subnormal results.
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(x) : "f"(x * 1.44269504f));
  return x;
#else
  return __expf(x);
#endif
}
__device__ inline float fast_log(float x) { return __logf(x); }
__device__ inline float fast_divide(float a, float b) { return __fdividef(a, b); }
__device__ inline double fast_exp(double x) { return exp(x); }
__device__ inline double fast_log(double x) { return log(x); }
__device__ inline double fast_divide(double a, double b) { return a / b; }

struct Identity {
  template <class A>
  __device__ A operator()(A x) const {
    return x;
  }
};

// Two-argument combiners with their identities, for reductions, scans and scatters.
struct Plus {
  template <class A>
  __host__ __device__ static constexpr A identity() {
    return A(0);
  }
  template <class A>
  __device__ A operator()(A a, A b) const {
    return a + b;
  }
};

struct Times {
  template <class A>
  __host__ __device__ static constexpr A identity() {
    return A(1);
  }
  template <class A>
  __device__ A operator()(A a, A b) const {
    if constexpr (std::is_same_v<A, bool>) {
      return a && b;
    } else {
      return a * b;
    }
  }
};

struct Larger {
  template <class A>
  __host__ __device__ static constexpr A identity() {
    return lowest<A>();
  }
  template <class A>
  __device__ A operator()(A a, A b) const {
    return maximum(a, b);
  }
};

struct Smaller {
  template <class A>
  __host__ __device__ static constexpr A identity() {
    return highest<A>();
  }
  template <class A>
  __device__ A operator()(A a, A b) const {
    return minimum(a, b);
  }
};

}  // namespace nvgpu
