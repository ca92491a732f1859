#include "headers/math/cumulative_kernel.h"
#include "kernels/math/working_dtype.h"
#include "kernels/primitives/indexing.h"
#include "kernels/primitives/map.cuh"
#include "kernels/primitives/running_sum.h"
#include "kernels/primitives/scan.cuh"

namespace nvgpu {
namespace {

// The gradient of cumprod divides each factor out of the products that hold it. That fails for a
// zero, an infinity or a NaN, so these are marked, and the first of them in a row gets its gradient
// from a second scan in which it is 1. One running sum of the marks counts the zeros in its low
// bits, and the others above them.
constexpr int64_t kNotFinite = int64_t{1} << 40;

struct Mark {
  static constexpr int kLanes = 1;
  template <class A>
  __device__ int64_t operator()(A x) const {
    if (x == A(0)) return 1;
    return x - x == A(0) ? 0 : kNotFinite;
  }
};

template <class A>
__device__ bool is_first_marked(A x, int64_t marks_so_far) {
  return marks_so_far != 0 && marks_so_far == Mark{}(x);
}

struct FirstMarkedToOne {
  static constexpr int kLanes = 1;
  template <class A>
  __device__ A operator()(A x, int64_t marks_so_far) const {
    return is_first_marked(x, marks_so_far) ? A(1) : x;
  }
};

struct WeighProduct {
  static constexpr int kLanes = 1;
  template <class A>
  __device__ A operator()(A product, A dout) const {
    return conjugate(product) * dout;
  }
};

// An element's gradient is the weighted sum of the products that it is in, with itself taken out.
// Beyond the first zero, those products still hold a zero.
struct CumprodGrad {
  static constexpr int kLanes = 1;
  template <class A>
  __device__ A operator()(A x, int64_t marks_so_far, A sum, A sum_without_first_marked) const {
    if (is_first_marked(x, marks_so_far)) return sum_without_first_marked;
    return (marks_so_far - Mark{}(x)) % kNotFinite > 0 ? A(0) : sum / conjugate(x);
  }
};

struct LogAddExp {
  template <class A>
  __device__ static A identity() {
    return -infinity<A>();
  }
  // Out of line, since the kernels combine in a hundred places.
  template <class A>
  __device__ __attribute__((noinline)) A operator()(A a, A b) const {
    const A larger = maximum(a, b);
    return isinf(larger) ? larger : larger + log1p(exp(minimum(a, b) - larger));
  }
};

// dx[i] is the sum over j >= i of dout[j] exp(x[i] - out[j]). It is summed in logarithms, so as not
// to overflow, and hence apart for each sign of dout.
struct LogOfTerm {
  static constexpr int kLanes = 1;
  int sign;
  template <class A>
  __device__ A operator()(A out, A dout) const {
    return out == -infinity<A>() ? out : log(maximum(sign * dout, A(0))) - out;
  }
};

struct LogcumsumexpGrad {
  static constexpr int kLanes = 1;
  template <class A>
  __device__ A operator()(A x, A log_gains, A log_losses) const {
    return exp(x + log_gains) - exp(x + log_losses);
  }
};

// The extreme so far and the latest position that holds it. A NaN beats every number.
template <class A>
struct LatestExtreme {
  using State = Numbered<A>;
  bool smallest;

  __device__ State identity() const { return {lowest<A>(), -1}; }
  __device__ State load(A x, int64_t position) const { return {oriented(x), position}; }
  __device__ State combine(State a, State b) const {
    return is_nan(b.value) || (b.value >= a.value && b.number >= 0) ? b : a;
  }
  __device__ State finish(State best, int64_t) const { return {oriented(best.value), best.number}; }

  // -1 - x reverses the order of integers, and unlike -x it cannot overflow.
  __device__ A oriented(A x) const { return !smallest ? x : std::is_integral_v<A> ? -1 - x : -x; }
};

using Ordered = Join<WideFloats, Types<int64_t>>;
using Factors = Join<Ordered, Complexes>;

void running_extreme(Context& ctx, bool smallest, const View& x, int axis, const View& out,
                     const View& indices) {
  dispatch<Ordered>(scanned_as<Ordered>(x.dtype), [&](auto zero) {
    using T = decltype(zero);
    scan_as<T, T>(ctx, LatestExtreme<T>{smallest}, normalize_axis(axis, x.rank()), {},
                  {out.at_least_1d(), indices.at_least_1d()}, x.at_least_1d());
  });
}

}  // namespace

void ops::cumsum(Context& ctx, const View& x, int axis, bool exclusive, bool reverse,
                 const View& out) {
  running_sum(ctx, x.at_least_1d(), normalize_axis(axis, x.rank()), out.at_least_1d(),
              {exclusive, reverse});
}

void ops::cumsum_grad(Context& ctx, const View& dout, int axis, bool exclusive, bool reverse,
                      const View& dx) {
  cumsum(ctx, dout, axis, exclusive, !reverse, dx);
}

void ops::cumprod(Context& ctx, const View& x, int axis, bool exclusive, bool reverse,
                  const View& out) {
  scan<Factors, Times>(ctx, x.at_least_1d(), normalize_axis(axis, x.rank()), out.at_least_1d(),
                       {exclusive, reverse});
}

void ops::cumprod_grad(Context& ctx, const View& x, const View& dout, int axis, bool exclusive,
                       bool reverse, const View& dx) {
  axis = normalize_axis(axis, x.rank());
  const View factors = widened(ctx, x.at_least_1d()), weights = widened(ctx, dout.at_least_1d());
  const View marks = ctx.scratch(DType::kInt64, factors.shape);
  const View result = ctx.scratch(factors.dtype, factors.shape);
  dispatch<Join<WideFloats, Complexes>>(factors.dtype, [&](auto zero) {
    using T = decltype(zero);
    const auto weighted_sums = [&](const View& terms) {
      const View sums = ctx.scratch(terms.dtype, terms.shape);
      cumprod(ctx, terms, axis, exclusive, reverse, sums);
      map_as<T, T, T>(ctx, WeighProduct{}, sums, sums, weights);
      running_sum(ctx, sums, axis, sums, {exclusive, !reverse});
      return sums;
    };
    map_as<int64_t, T>(ctx, Mark{}, marks, factors);
    running_sum(ctx, marks, axis, marks, {false, reverse});
    map_as<T, T, int64_t>(ctx, FirstMarkedToOne{}, result, factors, marks);
    map_as<T, T, int64_t, T, T>(ctx, CumprodGrad{}, result, factors, marks, weighted_sums(factors),
                                weighted_sums(result));
  });
  copy(ctx, result, dx.at_least_1d());
}

void ops::logcumsumexp(Context& ctx, const View& x, int axis, bool exclusive, bool reverse,
                       const View& out) {
  scan<WideFloats, LogAddExp>(ctx, x.at_least_1d(), normalize_axis(axis, x.rank()),
                              out.at_least_1d(), {exclusive, reverse});
}

void ops::logcumsumexp_grad(Context& ctx, const View& x, const View& dout, int axis, bool exclusive,
                            bool reverse, const View& dx) {
  axis = normalize_axis(axis, x.rank());
  const View values = widened(ctx, x.at_least_1d()), weights = widened(ctx, dout.at_least_1d());
  const View out = ctx.scratch(values.dtype, values.shape);
  logcumsumexp(ctx, values, axis, exclusive, reverse, out);
  const auto log_of_sums = [&](int sign) {
    const View sums = ctx.scratch(out.dtype, out.shape);
    map<WideFloats>(ctx, LogOfTerm{sign}, sums, out, weights);
    logcumsumexp(ctx, sums, axis, exclusive, !reverse, sums);
    return sums;
  };
  write_as(ctx, values.dtype, dx.at_least_1d(), [&](const View& gradient) {
    map<WideFloats>(ctx, LogcumsumexpGrad{}, gradient, values, log_of_sums(1), log_of_sums(-1));
  });
}

void ops::cummax(Context& ctx, const View& x, int axis, const View& out, const View& indices) {
  running_extreme(ctx, /*smallest=*/false, x, axis, out, indices);
}

void ops::cummin(Context& ctx, const View& x, int axis, const View& out, const View& indices) {
  running_extreme(ctx, /*smallest=*/true, x, axis, out, indices);
}

void ops::cummax_grad(Context& ctx, const View& indices, const View& dout, int axis,
                      const View& dx) {
  scatter(ctx, constant(ctx, 0, dx.dtype), normalize_axis(axis, dx.rank()), indices.at_least_1d(),
          dout.at_least_1d(), ScatterMode::kAdd, dx.at_least_1d());
}

}  // namespace nvgpu
