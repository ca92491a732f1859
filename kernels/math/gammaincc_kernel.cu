// Q(a, x) or P = 1 - Q by one of four methods, each where it needs few terms:
//   large a, x near a:  Temme's uniform expansion, whose cost does not grow with a
//   tiny a, small x:    a power series of Q
//   x below a:          the power series of P
//   x above a:          Legendre's continued fraction of Q

#include "headers/math/gammaincc_kernel.h"
#include "kernels/primitives/gradients.cuh"

namespace nvgpu {
namespace {

// What each precision needs to come within a few units in its last place.
template <class A>
struct Terms;
template <>
struct Terms<float> {
  static constexpr float kLargeA = 4;
  static constexpr int kStirling = 4, kAtanh = 5, kTemme = 14, kZeta = 6;
  // The fraction has kDepthAtOne / x + kLeastDepth levels.
  static constexpr int kDepthAtOne = 20, kLeastDepth = 5;
};
template <>
struct Terms<double> {
  static constexpr double kLargeA = 10;
  static constexpr int kStirling = 7, kAtanh = 11, kTemme = 26, kZeta = 13;
  static constexpr int kDepthAtOne = 100, kLeastDepth = 12;
};

constexpr double kTinyA = 1.0 / 16;
constexpr double kTwoPi = 6.283185307179586;

// log Gamma(a + 1) - log(sqrt(2 pi a) (a / e)^a), for large a.
template <class A>
__device__ A stirling_correction(A a) {
  constexpr double kCoefficients[] = {1.0 / 12,   -1.0 / 360,      1.0 / 1260, -1.0 / 1680,
                                      1.0 / 1188, -691.0 / 360360, 1.0 / 156};
  const A inverse = 1 / a;
  A sum = 0;
#pragma unroll
  for (int k = Terms<A>::kStirling - 1; k >= 0; --k) {
    sum = sum * inverse * inverse + A(kCoefficients[k]);
  }
  return sum * inverse;
}

// lambda - 1 - log(lambda) for lambda = x / a, without the cancellation near 1. It is eta^2 / 2.
template <class A>
__device__ A distance_from_peak(A a, A x) {
  const A mu = (x - a) / a;
  if (mu < A(-1.0 / 3) || mu > A(0.5)) return mu - log(x / a);
  const A t = mu / (2 + mu);  // log(1 + mu) = 2 atanh(t)
  A tail = 0;
#pragma unroll
  for (int k = Terms<A>::kAtanh; k >= 1; --k) tail = tail * t * t + A(2.0 / (2 * k + 1));
  return t * (mu - t * t * tail);
}

// log(x^a e^-x / Gamma(a + 1)). For large a its three terms would cancel, so it is rearranged.
template <class A>
__device__ A log_leading_term(A a, A x) {
  if (a < Terms<A>::kLargeA) return a * log(x) - x - lgamma(a + 1);
  return -a * distance_from_peak(a, x) - stirling_correction(a) - (log(a) + log(A(kTwoPi))) / 2;
}

// Q = erfc(eta sqrt(a / 2)) / 2 + exp(-a eta^2 / 2) B(eta) / (sqrt(2 pi a) (1 + b[1] / a)), where
// B's coefficients follow from b[m] = d[m + 1] + (m + 2) b[m + 2] / a. For |eta| <= 1. P has
// the opposite signs.
template <class A>
__device__ A uniform_expansion(A a, A x, A distance, bool lower) {
  // d[1] onwards: the Taylor series of eta / (lambda - 1) in eta.
  constexpr double kTaylor[] = {
      -0.3333333333333333,     0.08333333333333333,     -0.014814814814814815,
      0.0011574074074074073,   0.0003527336860670194,   -0.0001787551440329218,
      3.919263178522438e-05,   -2.185448510679992e-06,  -1.85406221071516e-06,
      8.296711340953087e-07,   -1.7665952736826078e-07, 6.707853543401498e-09,
      1.0261809784240309e-08,  -4.382036018453353e-09,  9.14769958223679e-10,
      -2.5514193994946248e-11, -5.830772132550426e-11,  2.4361948020667415e-11,
      -5.0276692801141755e-12, 1.1004392031956135e-13,  3.371763262400985e-13,
      -1.392388722418162e-13,  2.8534893807047445e-14,  -5.139111834242572e-16,
      -1.9752288294349442e-15, 8.099521156704561e-16};
  const A eta = copysign(sqrt(2 * distance), x - a), inverse = 1 / a;
  A b = 0, b_next = 0, polynomial = 0;
#pragma unroll
  for (int m = Terms<A>::kTemme - 1; m >= 0; --m) {
    const A current = A(kTaylor[m]) + (m + 2) * inverse * b_next;
    b_next = b;
    b = current;
    polynomial = polynomial * eta + b;
  }
  const A bell = exp(-a * distance) * rsqrt(A(kTwoPi) * a) / (1 + b_next * inverse);
  const A sign = lower ? -1 : 1;
  return erfc(sign * eta * sqrt(a / 2)) / 2 + sign * bell * polynomial;
}

// P divided by the leading term.
template <class A>
__device__ A power_series(A a, A x) {
  A sum = 1, term = 1;
  for (A k = 1; term > sum * (std::numeric_limits<A>::epsilon() / 4); ++k) {
    term *= fast_divide(x, a + k);
    sum += term;
  }
  return sum;
}

// Q divided by the leading term, for x >= 1. It runs from the tail up and keeps the numerator and
// denominator apart, so that there is one division in all.
template <class A>
__device__ A continued_fraction(A a, A x) {
  A k = floor(fast_divide(A(Terms<A>::kDepthAtOne), x)) + Terms<A>::kLeastDepth;
  A numerator = x - a + 2 * k + 1, denominator = 1;
  for (; k > 0; --k) {
    const A above = (x - a + 2 * k - 1) * numerator - k * (k - a) * denominator;
    denominator = numerator;
    numerator = above;
  }
  return a * denominator / numerator;
}

// log Gamma(1 + a) for a below kTinyA, where rounding 1 + a would lose it.
template <class A>
__device__ A log_gamma_near_one(A a) {
  // Euler's constant, and then zeta(2) onwards.
  constexpr double kZeta[] = {0.5772156649015329, 1.6449340668482264, 1.2020569031595942,
                              1.0823232337111381, 1.03692775514337,   1.0173430619844492,
                              1.008349277381923,  1.0040773561979444, 1.0020083928260821,
                              1.000994575127818,  1.0004941886041194, 1.000246086553308,
                              1.0001227133475785};
  A sum = 0;
#pragma unroll
  for (int k = Terms<A>::kZeta; k >= 1; --k) sum = (sum + A(kZeta[k - 1] / k)) * -a;
  return sum;
}

// Q = 1 - x^a / Gamma(1 + a) (1 + a sum((-x)^k / (k! (a + k)))), with the two ones cancelled.
template <class A>
__device__ A upper_for_tiny_a(A a, A x) {
  A sum = 0, term = 1;
  for (A k = 1; fabs(term) > std::numeric_limits<A>::epsilon() / 4; ++k) {
    term *= -x / k;
    sum += term / (a + k);
  }
  const A exponent = a * log(x) - log_gamma_near_one(a);
  return -expm1(exponent) - exp(exponent) * a * sum;
}

// P if `lower`, and otherwise Q. Whichever is small is computed directly.
template <class A>
__device__ A incomplete_gamma(A a, A x, bool lower) {
  const auto from_upper = [=](A q) { return lower ? 1 - q : q; };
  if (is_nan(a) || is_nan(x) || (isinf(a) && isinf(x))) return not_a_number<A>();
  if (x <= 0 || a < 0 || isinf(a)) return from_upper(1);
  if (a == 0 || isinf(x)) return from_upper(0);
  if (a >= Terms<A>::kLargeA) {
    const A distance = distance_from_peak(a, x);
    if (distance <= A(0.5)) return uniform_expansion(a, x, distance, lower);
  }
  if (!lower && a < A(kTinyA) && x < a + 1) return upper_for_tiny_a(a, x);
  const A leading = exp(log_leading_term(a, x));
  if (leading == 0) return from_upper(x < a);
  if (x >= a + 1) return from_upper(leading * continued_fraction(a, x));
  const A p = fmin(leading * power_series(a, x), A(1));
  return lower ? p : 1 - p;
}

struct UpperGamma {
  static constexpr int kLanes = 1;

  template <class A>
  __device__ A operator()(A a, A x) const {
    const bool lower = a < 0 && x < 0;
    const A result = incomplete_gamma(lower ? -a : a, lower ? -x : x, lower);
    return lower ? -result : result;
  }
};

// dQ/dx = -x^(a - 1) e^-x / Gamma(a), in logarithms because its factors overflow one by one.
struct UpperGammaGrad {
  static constexpr int kLanes = 1;

  template <class A>
  __device__ A operator()(A dout, A a, A x) const {
    return -dout * density(a, x);
  }

  template <class A>
  __device__ static A density(A a, A x) {
    if (is_nan(a) || is_nan(x) || (isinf(a) && isinf(x))) return not_a_number<A>();
    if (a <= 0 || x < 0 || isinf(a) || isinf(x)) return 0;
    if (x == 0) return a < 1 ? infinity<A>() : a == 1;
    return exp(log_leading_term(a, x) + (log(a) - log(x)));
  }
};

}  // namespace

void ops::gammaincc(Context& ctx, const View& a, const View& x, const View& out) {
  map<Floats>(ctx, UpperGamma{}, out, a, x);
}

void ops::gammaincc_grad(Context& ctx, const View& a, const View& x, const View& dout,
                         const View& dx) {
  map_and_sum_to<Floats>(ctx, UpperGammaGrad{}, dx, dout, a, x);
}

}  // namespace nvgpu
