#include <cmath>

#include "headers/math/arithmetic_kernel.h"
#include "headers/math/vector_norm_kernel.h"
#include "kernels/math/unrounded.cuh"
#include "kernels/primitives/sum_to.h"

namespace nvgpu {
namespace {

template <class A>
struct SumOfSquares : Fold<A, Plus> {
  explicit SumOfSquares(bool root) : root(root) {}
  bool root;

  __device__ A load(A x, int64_t) const { return x * x; }
  __device__ A finish(A total, int64_t) const { return root ? sqrt(total) : total; }
};

template <class A>
struct SumOfMagnitudes : Fold<A, Plus> {
  __device__ A load(A x, int64_t) const { return fabs(x); }
};

// The greatest |x|, or with a sign of -1 the least.
template <class A>
struct ExtremeMagnitude : Fold<A, Larger> {
  explicit ExtremeMagnitude(int sign) : sign(sign) {}
  A sign;

  __device__ A load(A x, int64_t) const { return sign * fabs(x); }
  __device__ A finish(A largest, int64_t) const { return sign * largest; }
};

// Out of line, since a reduction combines in a hundred places.
template <class A>
__attribute__((noinline)) __device__ A exact_power(A ratio, A p) {
  return pow(ratio, p);
}

template <class A>
__device__ A power_of_ratio(A size, A scale, A p) {
  if (size == scale) return 1;  // equal zeros or infinities have no ratio
  if constexpr (std::is_same_v<A, float>) {
    // powf is too long to keep up with memory. The logarithm's error is multiplied by p.
    constexpr float kLargestQuickExponent = 8;
    if (fabs(p) <= kLargestQuickExponent) return fast_exp(p * fast_log(size / scale));
  }
  return exact_power(size / scale, p);
}

// The sum of |x|^p is kept relative to its largest term, since for p = 20 an element of 100
// overflows float32, and one of 0.001 vanishes.
template <class A>
struct RootOfPowers {
  struct State {
    A scale, sum;  // of (|x| / scale)^p
  };
  explicit RootOfPowers(double p) : p(p) {}
  A p;

  __device__ State identity() const { return {p > 0 ? 0 : infinity<A>(), 0}; }
  __device__ State load(A x, int64_t) const { return {fabs(x), 1}; }
  __device__ State combine(State a, State b) const {
    const bool a_leads = (a.scale > b.scale) == (p > 0);
    const State lead = a_leads ? a : b, other = a_leads ? b : a;
    return {lead.scale, lead.sum + other.sum * power_of_ratio(other.scale, lead.scale, p)};
  }
  __device__ A finish(State total, int64_t) const { return total.scale * pow(total.sum, 1 / p); }
};

struct L1Grad {
  template <class A>
  __device__ A operator()(A x, A dout) const {
    return dout * (is_nan(x) ? x : (x > 0) - (x < 0));
  }
};

struct L2Grad {
  template <class A>
  __device__ A operator()(A x, A norm, A dout) const {
    return norm == 0 ? 0 : dout * (x / norm);
  }
};

struct ExtremeGrad {
  template <class A>
  __device__ A operator()(A x, A norm, A dout) const {
    if (x == 0) return 0;
    return dout * copysign(is_nan(norm) ? norm : A(fabs(x) == norm), x);
  }
};

struct GeneralGrad {
  static constexpr int kLanes = 4;
  Scalar p;

  template <class A>
  __device__ A operator()(A x, A norm, A dout) const {
    if (x == 0) return 0;
    return dout * copysign(power_of_ratio(fabs(x), norm, scalar_as<A>(p) - 1), x);
  }
};

struct SquareGrad {
  template <class A>
  __device__ A operator()(A x, A dout) const {
    return 2 * x * dout;
  }
};

// Complex numbers as pairs of reals, along a new last axis.
View parts(const View& view) {
  View pairs = view.real();
  pairs.shape.push_back(2);
  pairs.strides.push_back(1);
  return pairs;
}

View real_column(const View& view) { return view.real().unsqueeze(view.rank()); }

View unrounded_norm(Context& ctx, const View& x, double p, const Dims& shape) {
  const View norm = ctx.scratch(compute_dtype(x.dtype), shape);
  ops::p_norm(ctx, x, p, norm);
  return norm;
}

View difference(Context& ctx, const View& x, const View& y) {
  const View result = ctx.scratch(compute_dtype(x.dtype), broadcast_shapes(x.shape, y.shape));
  ops::subtract(ctx, widened(ctx, x), widened(ctx, y), result);
  return result;
}

}  // namespace

void ops::p_norm(Context& ctx, const View& x, double p, const View& out) {
  if (x.empty()) return fill(ctx, 0, out);
  if (p == 2) return reduce_floats<SumOfSquares>(ctx, out, x, /*root=*/true);
  if (p == 1) return reduce_floats<SumOfMagnitudes>(ctx, out, x);
  if (std::isinf(p)) return reduce_floats<ExtremeMagnitude>(ctx, out, x, p > 0 ? 1 : -1);
  if (p != 0) return reduce_floats<RootOfPowers>(ctx, out, x, p);
  write_as(ctx, DType::kInt64, out,
           [&](const View& count) { sum_to(ctx, converted(ctx, x, DType::kBool), count); });
}

void ops::p_norm_grad(Context& ctx, const View& x, const View& out, const View& dout, double p,
                      const View& dx) {
  if (p == 0) return fill(ctx, 0, dx);
  if (p == 1) return l1_norm_grad(ctx, x, dout, dx);
  if (p == 2) return map_with_statistics(ctx, L2Grad{}, dx, x, out, dout);
  if (std::isinf(p)) return map_with_statistics(ctx, ExtremeGrad{}, dx, x, out, dout);
  // The power would multiply the rounding error of a half-precision norm.
  const View norm = is_half(out.dtype) ? unrounded_norm(ctx, x, p, out.shape) : out;
  map_with_statistics(ctx, GeneralGrad{p}, dx, x, norm, dout);
}

void ops::l1_norm_grad(Context& ctx, const View& x, const View& dout, const View& dx) {
  map_with_statistics(ctx, L1Grad{}, dx, x, dout);
}

void ops::frobenius_norm(Context& ctx, const View& x, const View& out) {
  if (!is_complex(x.dtype)) return p_norm(ctx, x, 2, out);
  copy(ctx, unrounded_norm(ctx, parts(x), 2, join(out.shape, {1})).reshape(out.shape), out);
}

void ops::frobenius_norm_grad(Context& ctx, const View& x, const View& out, const View& dout,
                              const View& dx) {
  if (!is_complex(x.dtype)) return p_norm_grad(ctx, x, out, dout, 2, dx);
  p_norm_grad(ctx, parts(x), real_column(out), real_column(dout), 2, parts(dx));
}

void ops::squared_l2_norm(Context& ctx, const View& x, const View& out) {
  reduce_floats<SumOfSquares>(ctx, out, x, /*root=*/false);
}

void ops::squared_l2_norm_grad(Context& ctx, const View& x, const View& dout, const View& dx) {
  map_with_statistics(ctx, SquareGrad{}, dx, x, dout);
}

void ops::dist(Context& ctx, const View& x, const View& y, double p, const View& out) {
  p_norm(ctx, difference(ctx, x, y), p, out);
}

void ops::dist_grad(Context& ctx, const View& x, const View& y, const View& dout, double p,
                    const OptionalView& dx, const OptionalView& dy) {
  const View gap = difference(ctx, x, y);
  p_norm_grad(ctx, gap, unrounded_norm(ctx, gap, p, {}), dout, p, gap);
  const auto sum_with_sign = [&](int sign, const View& gradient) {
    write_as(ctx, gap.dtype, gradient, [&](const View& total) {
      sum_to(ctx, gap, total);
      if (sign != 1) scale(ctx, total, sign, 0, true, total);
    });
  };
  if (dx) sum_with_sign(1, *dx);
  if (dy) sum_with_sign(-1, *dy);
}

}  // namespace nvgpu
