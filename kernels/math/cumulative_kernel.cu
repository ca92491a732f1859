#include "headers/math/cumulative_kernel.h"
#include "kernels/math/working_dtype.h"
#include "kernels/primitives/indexing.h"
#include "kernels/primitives/map.cuh"
#include "kernels/primitives/scan.h"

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

// The running maximum of these is the position of the latest extreme.
struct PositionIfExtreme {
  static constexpr int kLanes = 1;
  template <class A>
  __device__ void operator()(int64_t& marked, A x, A extreme, int64_t position) const {
    marked = x == extreme || is_nan(x) ? position : 0;
  }
};

void scan_any_rank(Context& ctx, ScanOp op, const View& x, int axis, ScanForm form,
                   const View& out) {
  scan(ctx, op, x.at_least_1d(), normalize_axis(axis, x.rank()), out.at_least_1d(), form);
}

void running_extreme(Context& ctx, ScanOp op, const View& x, int axis, const View& out,
                     const View& indices) {
  axis = normalize_axis(axis, x.rank());
  const DType dtype = is_floating(x.dtype) ? compute_dtype(x.dtype) : DType::kInt64;
  const View values = converted(ctx, x.at_least_1d(), dtype);
  const View extremes = scanned(ctx, op, values, axis);
  const View marked = ctx.scratch(DType::kInt64, values.shape);
  dispatch<Join<WideFloats, Types<int64_t>>>(dtype, [&](auto zero) {
    using T = decltype(zero);
    for_each(ctx, PositionIfExtreme{}, write<int64_t>(marked), read<T>(values), read<T>(extremes),
             coordinate(values.shape, axis));
  });
  scan(ctx, ScanOp::kMaximum, marked, axis, indices.at_least_1d());
  copy(ctx, extremes, out.at_least_1d());
}

}  // namespace

void ops::cumsum(Context& ctx, const View& x, int axis, bool exclusive, bool reverse,
                 const View& out) {
  scan_any_rank(ctx, ScanOp::kSum, x, axis, {exclusive, reverse}, out);
}

void ops::cumsum_grad(Context& ctx, const View& dout, int axis, bool exclusive, bool reverse,
                      const View& dx) {
  cumsum(ctx, dout, axis, exclusive, !reverse, dx);
}

void ops::cumprod(Context& ctx, const View& x, int axis, bool exclusive, bool reverse,
                  const View& out) {
  scan_any_rank(ctx, ScanOp::kProduct, x, axis, {exclusive, reverse}, out);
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
      const View sums = scanned(ctx, ScanOp::kProduct, terms, axis, {exclusive, reverse});
      map_as<T, T, T>(ctx, WeighProduct{}, sums, sums, weights);
      scan(ctx, ScanOp::kSum, sums, axis, sums, {exclusive, !reverse});
      return sums;
    };
    map_as<int64_t, T>(ctx, Mark{}, marks, factors);
    scan(ctx, ScanOp::kSum, marks, axis, marks, {false, reverse});
    map_as<T, T, int64_t>(ctx, FirstMarkedToOne{}, result, factors, marks);
    map_as<T, T, int64_t, T, T>(ctx, CumprodGrad{}, result, factors, marks, weighted_sums(factors),
                                weighted_sums(result));
  });
  copy(ctx, result, dx.at_least_1d());
}

void ops::logcumsumexp(Context& ctx, const View& x, int axis, bool exclusive, bool reverse,
                       const View& out) {
  scan_any_rank(ctx, ScanOp::kLogSumExp, x, axis, {exclusive, reverse}, out);
}

void ops::logcumsumexp_grad(Context& ctx, const View& x, const View& dout, int axis, bool exclusive,
                            bool reverse, const View& dx) {
  axis = normalize_axis(axis, x.rank());
  const View values = widened(ctx, x.at_least_1d()), weights = widened(ctx, dout.at_least_1d());
  const View out = scanned(ctx, ScanOp::kLogSumExp, values, axis, {exclusive, reverse});
  const auto log_of_sums = [&](int sign) {
    const View sums = ctx.scratch(out.dtype, out.shape);
    map<WideFloats>(ctx, LogOfTerm{sign}, sums, out, weights);
    scan(ctx, ScanOp::kLogSumExp, sums, axis, sums, {exclusive, !reverse});
    return sums;
  };
  write_as(ctx, values.dtype, dx.at_least_1d(), [&](const View& gradient) {
    map<WideFloats>(ctx, LogcumsumexpGrad{}, gradient, values, log_of_sums(1), log_of_sums(-1));
  });
}

void ops::cummax(Context& ctx, const View& x, int axis, const View& out, const View& indices) {
  running_extreme(ctx, ScanOp::kMaximum, x, axis, out, indices);
}

void ops::cummin(Context& ctx, const View& x, int axis, const View& out, const View& indices) {
  running_extreme(ctx, ScanOp::kMinimum, x, axis, out, indices);
}

void ops::cummax_grad(Context& ctx, const View& indices, const View& dout, int axis,
                      const View& dx) {
  scatter(ctx, constant(ctx, 0, dx.dtype), normalize_axis(axis, dx.rank()), indices.at_least_1d(),
          dout.at_least_1d(), ScatterMode::kAdd, dx.at_least_1d());
}

}  // namespace nvgpu
