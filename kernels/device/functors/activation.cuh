#pragma once

#include "kernels/device/numbers/logistic.cuh"
#include "kernels/device/numbers/polynomial.cuh"

namespace nvgpu {

// The standard normal distribution function.
__device__ inline double normal_cdf(double x) { return erfc(-x * M_SQRT1_2) / 2; }

// Far shorter than erfcf, which would keep half types below the speed of memory. The polynomial
// is a minimax fit to the tail's logarithm: the relative error is 1e-6 at -3 and 2e-4 at -6.
__device__ inline float normal_cdf(float x) {
  constexpr float kUnderflow = 14.5f;  // the tail beyond this is 0 in float
  constexpr float kLog2OfTail[] = {-3.11383384e-11f,
                                   2.16440554e-09f,
                                   -6.44442935e-08f,
                                   1.07720598e-06f,
                                   -1.10892952e-05f,
                                   7.12529800e-05f,
                                   -2.50560814e-04f,
                                   -7.42935517e-05f,
                                   7.04817986e-03f,
                                   -5.25136963e-02f,
                                   -4.59196806e-01f,
                                   -1.15110683e+00f,
                                   -1.0f};
  const float distance = fminf(fabsf(x), kUnderflow);
  const float tail = exp2f(polynomial(kLog2OfTail, distance));
  return x < 0 ? tail : 1 - tail;
}

struct Gelu {
  template <class A>
  __device__ A operator()(A x) const {
    return x * normal_cdf(x);
  }
  template <class A>
  __device__ A slope(A x) const {
    constexpr A kPeakDensity = M_2_SQRTPI * M_SQRT1_2 / 2;
    return normal_cdf(x) + x * kPeakDensity * fast_exp(x * x * A(-0.5));
  }
};

// (1 + tanh(u)) / 2 is logistic(2u), which is shorter and does not cancel.
struct TanhGelu {
  static constexpr double kLinear = 2 * M_2_SQRTPI * M_SQRT1_2, kCubic = 0.044715 * kLinear;

  template <class A>
  __device__ A gate(A x) const {
    return logistic(x * (A(kLinear) + A(kCubic) * x * x));
  }

  template <class A>
  __device__ A operator()(A x) const {
    return x * gate(x);
  }
  template <class A>
  __device__ A slope(A x) const {
    const A s = gate(x);
    return s + x * s * (1 - s) * (A(kLinear) + A(3 * kCubic) * x * x);
  }
};

struct Sigmoid {
  template <class A>
  __device__ A operator()(A x) const {
    return logistic(x);
  }
  template <class A>
  __device__ A slope(A out) const {
    return out * (A(1) - out);
  }
};

struct Silu {
  template <class A>
  __device__ A operator()(A x) const {
    return x * logistic(x);
  }
  template <class A>
  __device__ A slope(A x) const {
    const A s = logistic(x);
    return s * (A(1) + x * (A(1) - s));
  }
};

struct LogSigmoid {
  static constexpr int kLanes = 4;

  template <class A>
  __device__ A operator()(A x) const {
    const bool negative = real_part(x) < 0;
    return (negative ? x : A(0)) - log1p(exp(negative ? x : -x));
  }
  template <class A>
  __device__ A slope(A x) const {
    return logistic(-x);
  }
};

struct Softplus {
  static constexpr int kLanes = 4;
  Scalar beta, threshold;

  template <class A>
  __device__ A operator()(A x) const {
    const auto steepness = scalar_as<Real<A>>(beta);
    const A z = x * steepness;
    if (real_part(z) > scalar_as<Real<A>>(threshold)) return x;
    if constexpr (kIsComplex<A>) {
      return log1p(exp(z)) / steepness;
    } else {
      return -LogSigmoid{}(-z) / steepness;  // exp(z) could overflow below a high threshold
    }
  }
  template <class A>
  __device__ A slope(A x) const {
    const A z = x * scalar_as<Real<A>>(beta);
    return real_part(z) > scalar_as<Real<A>>(threshold) ? A(1) : logistic(z);
  }
};

struct Mish {
  static constexpr int kLanes = 4;
  float threshold;

  // tanh(softplus(x)), which is a ratio of quadratics in exp(x).
  template <class A>
  __device__ A gate(A x) const {
    if (x > threshold) return tanh(x);
    constexpr A kSaturated = 20;  // from here on the ratio rounds to 1, even in double
    const A e = exp(minimum(x, kSaturated)), n = e * (e + 2);
    return fast_divide(n, n + 2);
  }

  template <class A>
  __device__ A operator()(A x) const {
    return x * gate(x);
  }
  template <class A>
  __device__ A slope(A x) const {
    const A t = gate(x);
    return t + x * (1 - t * t) * (x > threshold ? 1 : logistic(x));
  }
};

// ELU, CELU and SELU.
struct ExponentialLinear {
  float scale;
  Scalar depth, rate;

  template <class A>
  __device__ A operator()(A x) const {
    return x > 0 ? x * scale : scalar_as<A>(depth) * expm1(x * scalar_as<A>(rate));
  }
  template <class A>
  __device__ A slope(A x) const {
    const A k = scalar_as<A>(rate);
    return x > 0 ? scale : scalar_as<A>(depth) * k * exp(x * k);
  }
};

struct Selu {
  float scale;
  Scalar depth;

  template <class A>
  __device__ A slope(A out) const {
    return out > 0 ? scale : out + scalar_as<A>(depth);
  }
};

struct Softsign {
  static constexpr int kLanes = 4;

  template <class A>
  __device__ A operator()(A x) const {
    return x / (1 + abs(x));
  }
};

struct SoftsignGrad {
  static constexpr int kLanes = 4;

  template <class A>
  __device__ A operator()(A x, A dout) const {
    const Real<A> size = abs(x), shrink = 1 / (1 + size);
    if constexpr (kIsComplex<A>) {
      // The part of dout that turns x, and does not stretch it, shrinks only once.
      const A direction = size == 0 ? A(1) : x / size, turned = dout * conjugate(direction);
      return A(turned.re * shrink, turned.im) * direction * shrink;
    } else {
      return dout * shrink * shrink;
    }
  }
};

struct TanhShrink {
  static constexpr int kLanes = 2;

  template <class A>
  __device__ A operator()(A x) const {
    return x - tanh(x);
  }
  template <class A>
  __device__ A slope(A x) const {
    const A t = tanh(x);
    return t * t;
  }
};

struct ScaledTanh {
  static constexpr int kLanes = 2;
  float inner, outer;

  template <class A>
  __device__ A operator()(A x) const {
    return tanh(x * Real<A>(inner)) * Real<A>(outer);
  }
  template <class A>
  __device__ A slope(A x) const {
    const A t = tanh(x * Real<A>(inner));
    return (A(1) - t * t) * (Real<A>(inner) * outer);
  }
};

}  // namespace nvgpu
