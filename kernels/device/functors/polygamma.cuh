#pragma once

// The derivatives of log Gamma. Each climbs by its recurrence to where the asymptotic series is
// exact to the last place (DLMF 5.5.2, 5.11.2, 5.15.5 and 5.15.8).

#include "kernels/device/numbers/math.cuh"
#include "kernels/device/numbers/raised.cuh"

namespace nvgpu {
namespace polygamma_series {

template <class A>
constexpr bool kIsFloat = std::is_same_v<A, float>;

// Where the series of order n may start.
template <class A>
__device__ A start(A n) {
  return kIsFloat<A> ? 5 + n : 12 + 2 * n;
}

// The series of order n without its leading term, over n! / x^n. It takes 1 / x.
template <class A>
__device__ A tail(A n, A inverse) {
  // The Bernoulli numbers B(2k), over (2k)!.
  constexpr double kCoefficients[] = {1.0 / 12,         -1.0 / 720,     1.0 / 30240,
                                      -1.0 / 1209600,   1.0 / 47900160, -691.0 / 1307674368000,
                                      1.0 / 74724249600};
  A sum = 0;
#pragma unroll
  for (int k = kIsFloat<A> ? 4 : 7; k >= 1; --k) {
    sum = A(kCoefficients[k - 1]) + sum * ((n + 2 * k) * inverse) * ((n + 2 * k + 1) * inverse);
  }
  return inverse * (A(0.5) + sum * (n + 1) * inverse);
}

}  // namespace polygamma_series

template <class A>
__device__ A digamma(A x) {
  if (x == 0) return -1 / x;
  A sum = 0;
  if (x < 0) {
    const A fraction = x - rint(x);  // exact, where pi x would lose the digits that matter
    if (fraction == 0) return not_a_number<A>();
    sum = -A(M_PI) / tan(A(M_PI) * fraction);
    x = 1 - x;
  }
  for (; x < polygamma_series::start(A(0)); x += 1) sum -= 1 / x;
  return sum + log(x) - polygamma_series::tail(A(0), 1 / x);
}

// Of order 1 or more.
class Polygamma {
 public:
  static constexpr int kLanes = 2;

  explicit Polygamma(int64_t order)
      : order_(order), root_(order == 1 ? 1 : ::exp(::lgamma(order + 1.0) / order)) {}

  template <class A>
  __device__ A operator()(A x) const {
    const A sign = order_ % 2 ? 1 : -1;
    if (!(x <= 0)) return sign * size_at(x);
    if (x == floor(x)) return sign * infinity<A>();
    // The terms left of zero mirror a stretch of those right of it, so no loop walks up from x.
    return sign * size_at(x - floor(x)) + size_at(ceil(x) - x) - size_at(1 - x);
  }

 private:
  // n! / x^n from 1 / x. Either of the two alone could overflow.
  template <class A>
  __device__ A leading(A inverse) const {
    return order_ == 1 ? inverse : whole_power(scalar_as<A>(root_) * inverse, order_);
  }

  // The sum of n! / (x + k)^(n + 1) over all k, for positive x.
  template <class A>
  __device__ A size_at(A x) const {
    constexpr A kNegligible = std::numeric_limits<A>::epsilon() / 16;
    const A n = order_;
    A sum = 0, y = x;
    for (unsigned k = 1; y < polygamma_series::start(n); y = x + k++) {
      const A inverse = fast_divide(A(1), y), term = leading(inverse) * inverse;
      sum += term;
      if (term <= sum * kNegligible) return sum;
    }
    const A inverse = 1 / y;
    return sum + leading(inverse) * (fast_divide(A(1), n) + polygamma_series::tail(n, inverse));
  }

  unsigned order_;
  Scalar root_;  // the n-th root of n!
};

}  // namespace nvgpu
