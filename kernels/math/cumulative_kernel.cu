#include "headers/math/cumulative_kernel.h"
#include "kernels/math/scaled.cuh"
#include "kernels/math/working_dtype.h"
#include "kernels/primitives/indexing.h"
#include "kernels/primitives/map.cuh"
#include "kernels/primitives/running_sum.h"
#include "kernels/primitives/scan.cuh"

namespace nvgpu {
namespace {

// A scan multiplies stretches of a row apart, and those may leave the range although no result
// does.
template <class A>
struct RunningProduct {
  using State = Scaled<A>;

  __device__ State identity() const { return {A(1), 0}; }
  __device__ State load(A x, int64_t) const { return State::of(x); }
  __device__ State combine(State a, State b) const { return a * b; }
  __device__ A finish(State product, int64_t) const { return product.value(); }
};

// The gradient of a factor is the product of those before it, times the sum of dout over the later
// results, each weighted with the factors in between. Nothing is divided out, so zeros need no
// care.
template <class A>
struct EarlierProduct : RunningProduct<A> {
  __device__ Numbered<A> finish(Scaled<A> product, int64_t) const {
    return {conjugate(product.factor), product.power};
  }
};

// That sum by Horner's rule, from the far end. A stretch of the row takes s to sum + product * s.
template <class A>
struct LaterSum {
  struct State {
    Scaled<A> product, sum;
  };
  bool exclusive;

  __device__ State identity() const { return {{A(1), 0}, {A(0), 0}}; }
  __device__ State load(A x, A dout, int64_t) const {
    const auto factor = Scaled<A>::of(conjugate(x)), weight = Scaled<A>::of(dout);
    return {factor, exclusive || weight.is_zero() ? weight : weight * factor};
  }
  // Out of line, since the kernels combine in a hundred places.
  __attribute__((noinline)) __device__ static State combine(State far, State near) {
    return {far.product * near.product,
            far.sum.is_zero() ? near.sum : near.sum + near.product * far.sum};
  }
  __device__ Numbered<A> finish(State state, int64_t) const {
    return {state.sum.factor, state.sum.power};
  }
};

struct CumprodGrad {
  static constexpr int kLanes = 1;
  bool exclusive;

  template <class A>
  __device__ A operator()(A dout, A earlier, int64_t earlier_power, A later,
                          int64_t later_power) const {
    const Scaled<A> product{earlier, earlier_power};
    const Scaled<A> sum = Scaled<A>{later, later_power} + Scaled<A>::of(exclusive ? A(0) : dout);
    return product.is_zero() || sum.is_zero() ? A(0) : (product * sum).value();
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

// The positions that share an extreme follow each other, and the first of them holds it.
enum RunMark { kBegins = 1, kEnds = 2 };

struct MarkRuns {
  int64_t last, stride;

  template <class A>
  __device__ void operator()(A& marks, const int64_t* index, int64_t position) const {
    const bool ends = position == last || index[stride] != *index;
    marks = (*index == position ? kBegins : 0) + (ends ? kEnds : 0);
  }
};

// From the far end. Atomic additions would all wait for each other on the same few elements.
template <class A>
struct SumOfRun {
  struct State {
    A sum;
    // Whether the nearest position begins a run, and whether any ends one. -1 for no positions.
    int marks;
  };

  __device__ State identity() const { return {0, -1}; }
  __device__ State load(A dout, A marks, int64_t) const { return {dout, static_cast<int>(marks)}; }
  __device__ State combine(State far, State near) const {
    if (far.marks < 0 || near.marks < 0) return near.marks < 0 ? far : near;
    return {near.marks & kEnds ? near.sum : far.sum + near.sum, near.marks | (far.marks & kEnds)};
  }
  __device__ A finish(State run, int64_t) const { return run.marks & kBegins ? run.sum : 0; }
};

using WideReals = Join<WideFloats, Types<int64_t>>;

void running_extreme(Context& ctx, bool smallest, const View& x, int axis, const View& out,
                     const View& indices) {
  dispatch<WideReals>(scanned_as<WideReals>(x.dtype), [&](auto zero) {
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
  using Factors = Join<WideReals, Complexes>;
  dispatch<Factors>(scanned_as<Factors>(out.dtype), [&](auto zero) {
    using T = decltype(zero);
    using Op = std::conditional_t<std::is_integral_v<T>, Fold<T, Times>, RunningProduct<T>>;
    scan_as<T, T>(ctx, Op{}, normalize_axis(axis, x.rank()), {exclusive, reverse},
                  {out.at_least_1d()}, x.at_least_1d());
  });
}

void ops::cumprod_grad(Context& ctx, const View& x, const View& dout, int axis, bool exclusive,
                       bool reverse, const View& dx) {
  axis = normalize_axis(axis, x.rank());
  const DType dtype = is_complex(x.dtype) ? DType::kComplex128 : working_dtype(x.dtype);
  const View factors = converted(ctx, x.at_least_1d(), dtype);
  const View weights = converted(ctx, dout.at_least_1d(), dtype);
  const auto scratch = [&] {
    return ScanOutputs{ctx.scratch(dtype, factors.shape),
                       ctx.scratch(DType::kInt64, factors.shape)};
  };
  const ScanOutputs earlier = scratch(), later = scratch();
  write_as(ctx, dtype, dx.at_least_1d(), [&](const View& gradient) {
    dispatch<Join<WideFloats, Types<complex128>>>(dtype, [&](auto zero) {
      using T = decltype(zero);
      scan_as<T, T>(ctx, EarlierProduct<T>{}, axis, {true, reverse}, earlier, factors);
      scan_as<T, T>(ctx, LaterSum<T>{exclusive}, axis, {true, !reverse}, later, factors, weights);
      map_as<T, T, T, int64_t, T, int64_t>(ctx, CumprodGrad{exclusive}, gradient, weights,
                                           earlier.values, *earlier.numbers, later.values,
                                           *later.numbers);
    });
  });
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
  axis = normalize_axis(axis, dx.rank());
  const View positions = converted(ctx, indices.at_least_1d(), DType::kInt64);
  const DType dtype = compute_dtype(dx.dtype);
  if (!is_floating(dtype)) {
    return scatter(ctx, constant(ctx, 0, dtype), axis, positions, dout.at_least_1d(),
                   ScatterMode::kAdd, dx.at_least_1d());
  }
  const View marks = ctx.scratch(dtype, positions.shape);
  dispatch<WideFloats>(dtype, [&](auto zero) {
    using T = decltype(zero);
    for_each(ctx, MarkRuns{positions.shape[axis] - 1, positions.strides[axis]}, write<T>(marks),
             address<int64_t>(positions), coordinate(marks.shape, axis));
    scan_as<T, T>(ctx, SumOfRun<T>{}, axis, {false, true}, {dx.at_least_1d()}, dout.at_least_1d(),
                  marks);
  });
}

}  // namespace nvgpu
