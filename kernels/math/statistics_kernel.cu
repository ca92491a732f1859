#include "headers/math/compare_kernel.h"
#include "headers/math/statistics_kernel.h"
#include "headers/math/sum_kernel.h"
#include "headers/math/where_kernel.h"
#include "kernels/math/unrounded.cuh"

namespace nvgpu {
namespace {

template <class A>
using Product = Fold<A, Times>;

// The gradient times the product of all the other elements.
struct ProductGrad {
  static constexpr int kLanes = 1;

  template <class A>
  __device__ A operator()(A dout, A x, A product_of_nonzeros, int64_t zeros) const {
    if (zeros > (x == A(0))) return 0;
    return dout * conjugate(x == A(0) ? product_of_nonzeros : product_of_nonzeros / x);
  }
};

template <class A>
struct LogSumExp {
  struct State {
    A largest, sum;  // of exp(x - largest)
  };

  __device__ State identity() const { return {-infinity<A>(), 0}; }
  __device__ State load(A x, int64_t) const { return {x, 1}; }
  __device__ State combine(State a, State b) const {
    // Equal infinities have no difference.
    const A ratio = a.largest == b.largest ? 1 : fast_exp(-fabs(a.largest - b.largest));
    return a.largest > b.largest ? State{a.largest, a.sum + b.sum * ratio}
                                 : State{b.largest, b.sum + a.sum * ratio};
  }
  __device__ A finish(State total, int64_t) const { return total.largest + log(total.sum); }
};

struct LogSumExpGrad {
  template <class A>
  __device__ A operator()(A x, A out, A dout) const {
    return dout * exp(x - out);
  }
};

// Welford's method, in which a large mean cannot swamp the deviations.
template <class A>
struct Spread {
  struct State {
    A count, mean, squares;
  };
  Scalar degrees_of_freedom;
  bool root;

  __device__ State identity() const { return {0, 0, 0}; }
  // An infinity deviates from itself by NaN.
  __device__ State load(A x, int64_t) const { return {1, x, x - x}; }
  __device__ State combine(State a, State b) const {
    const A count = a.count + b.count, gap = b.mean - a.mean;
    const A step = gap * (a.count == 0 ? 1 : fast_divide(b.count, count));
    return {count, a.mean + step, a.squares + b.squares + gap * (step * a.count)};
  }
  __device__ A finish(State total, int64_t) const {
    const A variance = total.squares / scalar_as<A>(degrees_of_freedom);
    return root ? sqrt(variance) : variance;
  }
};

struct VarianceGrad {
  Scalar count, inverse_degrees;

  template <class A>
  __device__ A operator()(A x, A sum, A dout) const {
    return 2 * dout * (x - sum / scalar_as<A>(count)) * scalar_as<A>(inverse_degrees);
  }
};

// Constant data has no deviation to follow, so its gradient is 0.
struct RootGrad {
  static constexpr int kLanes = 1;

  template <class A>
  __device__ A operator()(A root, A dout) const {
    return root == 0 ? 0 : dout / (2 * root);
  }
};

int64_t reduced_count(const View& x, const View& out) {
  return out.empty() ? 0 : x.numel() / out.numel();
}

double degrees_of_freedom(const View& x, const View& out, double correction) {
  return x.empty() ? 0 : fmax(reduced_count(x, out) - correction, 0.0);
}

void spread(Context& ctx, const View& x, double correction, bool root, const View& out) {
  reduce_floats<Spread>(ctx, out, x, Scalar(degrees_of_freedom(x, out, correction)), root);
}

}  // namespace

void ops::prod(Context& ctx, const View& x, const View& out) {
  reduce<Join<Inexact, Indices>, Product>(ctx, out, x);
}

void ops::prod_grad(Context& ctx, const View& x, const View& dout, const View& dx) {
  const bool exact = !is_floating(x.dtype) && !is_complex(x.dtype);
  const DType dtype = exact ? DType::kFloat64 : compute_dtype(x.dtype);
  const View values = converted(ctx, x, dtype), is_zero = ctx.scratch(DType::kBool, x.shape);
  const View work = ctx.scratch(dtype, x.shape), product = ctx.scratch(dtype, dout.shape);
  const View zeros = ctx.scratch(DType::kInt64, dout.shape);
  equal(ctx, values, constant(ctx, 0, dtype), is_zero);
  sum(ctx, is_zero, zeros);
  where(ctx, is_zero, constant(ctx, 1, dtype), values, work);
  prod(ctx, work, product);
  dispatch<Join<Types<float, double>, Complexes>>(dtype, [&](auto zero) {
    using A = decltype(zero);
    map_as<A, A, A, A, int64_t>(ctx, ProductGrad{}, work, converted(ctx, dout, dtype), values,
                                product, zeros);
  });
  copy(ctx, work, dx);
}

void ops::logsumexp(Context& ctx, const View& x, const View& out) {
  reduce_floats<LogSumExp>(ctx, out, x);
}

void ops::logsumexp_grad(Context& ctx, const View& x, const View& out, const View& dout,
                         const View& dx) {
  const View unrounded = is_half(x.dtype) ? ctx.scratch(DType::kFloat32, out.shape) : out;
  if (is_half(x.dtype)) logsumexp(ctx, x, unrounded);
  map_with_statistics(ctx, LogSumExpGrad{}, dx, x, unrounded, dout);
}

void ops::variance(Context& ctx, const View& x, double correction, const View& out) {
  spread(ctx, x, correction, false, out);
}

void ops::variance_grad(Context& ctx, const View& x, const View& dout, double correction,
                        const View& dx) {
  const View total = ctx.scratch(compute_dtype(x.dtype), dout.shape);
  sum(ctx, x, total);
  const VarianceGrad op{reduced_count(x, dout), 1 / degrees_of_freedom(x, dout, correction)};
  map_with_statistics(ctx, op, dx, x, total, dout);
}

void ops::standard_deviation(Context& ctx, const View& x, double correction, const View& out) {
  spread(ctx, x, correction, true, out);
}

void ops::standard_deviation_grad(Context& ctx, const View& x, const View& dout, double correction,
                                  const View& dx) {
  const View root = ctx.scratch(compute_dtype(x.dtype), dout.shape);
  const View dvariance = ctx.scratch(root.dtype, root.shape);
  standard_deviation(ctx, x, correction, root);
  map<Types<float, double>>(ctx, RootGrad{}, dvariance, root, converted(ctx, dout, root.dtype));
  variance_grad(ctx, x, dvariance, correction, dx);
}

}  // namespace nvgpu
