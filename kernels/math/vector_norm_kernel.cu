#include "headers/math/arithmetic_kernel.h"
#include "headers/math/min_max_kernel.h"
#include "headers/math/vector_norm_kernel.h"
#include "kernels/math/unrounded.cuh"
#include "kernels/primitives/sum_to.h"

namespace nvgpu {
namespace {

using ComputeTypes = Types<float, double>;

template <class A>
struct SumOfSquares : Fold<A, Plus> {
  SumOfSquares(bool root, const Scalar& epsilon) : root(root), epsilon(scalar_as<A>(epsilon)) {}
  bool root;
  A epsilon;

  __device__ A load(A x, int64_t) const { return x * x; }
  __device__ A finish(A total, int64_t) const { return root ? sqrt(total + epsilon) : total; }
};

template <class A>
struct SumOfMagnitudes : Fold<A, Plus> {
  __device__ A load(A x, int64_t) const { return fabs(x); }
};

// |x|^p, taking 0^0 to be 0.
struct PowerOfMagnitude {
  static constexpr int kLanes = 2;
  Scalar p;

  template <class A>
  __device__ A operator()(A x) const {
    const A exponent = scalar_as<A>(p);
    return exponent == 0 ? x != 0 : exponent == 1 ? fabs(x) : pow(fabs(x), exponent);
  }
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

struct GeneralGrad {
  static constexpr int kLanes = 1;
  Scalar p;

  template <class A>
  __device__ A operator()(A x, A norm, A dout) const {
    if (x == 0) return 0;
    // An infinite exponent leaves 1 where the ratio is 1, and 0 elsewhere.
    const A ratio = fabs(x) == norm ? 1 : fabs(x) / norm;
    return dout * copysign(pow(ratio, scalar_as<A>(p) - 1), x);
  }
};

struct SquareGrad {
  template <class A>
  __device__ A operator()(A x, A dout) const {
    return 2 * x * dout;
  }
};

struct OverNorm {
  template <class A>
  __device__ A operator()(A x, A norm) const {
    return x / norm;
  }
};

struct NormalizeGrad {
  static constexpr int kLanes = 1;

  template <class A>
  __device__ A operator()(A dout, A x, A norm, A projection) const {
    return (dout - (x / norm) * (projection / norm)) / norm;
  }
};

struct Limit {
  Scalar max_norm;

  template <class A>
  __device__ A operator()(A x, A norm) const {
    const A limit = scalar_as<A>(max_norm);
    return norm <= limit ? x : x * (limit / norm);
  }
};

// `along_norm` is the gradient of the norm, weighted by the projection of dout onto x.
struct LimitGrad {
  static constexpr int kLanes = 1;
  Scalar max_norm;

  template <class A>
  __device__ A operator()(A dout, A norm, A along_norm) const {
    const A limit = scalar_as<A>(max_norm);
    return norm <= limit ? dout : (dout - along_norm / norm) * (limit / norm);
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

View widened(Context& ctx, const View& view) {
  return converted(ctx, view, compute_dtype(view.dtype));
}

View unrounded_norm(Context& ctx, const View& x, double p, const Dims& shape) {
  const View norm = ctx.scratch(compute_dtype(x.dtype), shape);
  ops::p_norm(ctx, x, p, norm);
  return norm;
}

View padded_norm(Context& ctx, const View& x, int axis, double epsilon) {
  const View norm = ctx.scratch(compute_dtype(x.dtype), reduced_shape(x.shape, {axis}));
  reduce_floats<SumOfSquares>(ctx, norm, x, true, epsilon);
  return norm;
}

View sum_of_products(Context& ctx, const View& a, const View& b, const Dims& shape) {
  const View products = ctx.scratch(a.dtype, a.shape), total = ctx.scratch(a.dtype, shape);
  ops::multiply(ctx, a, b, products);
  sum_to(ctx, products, total);
  return total;
}

View difference(Context& ctx, const View& x, const View& y) {
  const View result = ctx.scratch(compute_dtype(x.dtype), broadcast_shapes(x.shape, y.shape));
  ops::subtract(ctx, widened(ctx, x), widened(ctx, y), result);
  return result;
}

}  // namespace

void ops::p_norm(Context& ctx, const View& x, double p, const View& out) {
  if (x.empty()) return fill(ctx, 0, out);
  if (p == 2) return reduce_floats<SumOfSquares>(ctx, out, x, true, 0);
  if (p == 1) return reduce_floats<SumOfMagnitudes>(ctx, out, x);
  in_compute_type(ctx, out, [&](const View& norm) {
    const View terms = ctx.scratch(norm.dtype, x.shape);
    map<ComputeTypes>(ctx, PowerOfMagnitude{isinf(p) ? 1 : p}, terms, widened(ctx, x));
    if (isinf(p)) return (p > 0 ? max : min)(ctx, terms, norm);
    sum_to(ctx, terms, norm);
    if (p != 0) map<ComputeTypes>(ctx, PowerOfMagnitude{1 / p}, norm, norm);
  });
}

void ops::p_norm_grad(Context& ctx, const View& x, const View& out, const View& dout, double p,
                      const View& dx) {
  if (p == 0) return fill(ctx, 0, dx);
  if (p == 1) return l1_norm_grad(ctx, x, dout, dx);
  if (p == 2) return map_with_statistics(ctx, L2Grad{}, dx, x, out, dout);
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
  reduce_floats<SumOfSquares>(ctx, out, x, false, 0);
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
    in_compute_type(ctx, gradient, [&](const View& total) {
      sum_to(ctx, gap, total);
      if (sign != 1) scale(ctx, total, sign, 0, true, total);
    });
  };
  if (dx) sum_with_sign(1, *dx);
  if (dy) sum_with_sign(-1, *dy);
}

void ops::l2_normalize(Context& ctx, const View& x, int axis, double epsilon, const View& out,
                       const OptionalView& norm) {
  const View divisor = padded_norm(ctx, x, axis, epsilon);
  map_with_statistics(ctx, OverNorm{}, out, x, divisor);
  if (norm) copy(ctx, divisor, *norm);
}

void ops::l2_normalize_grad(Context& ctx, const View& x, const View& dout, int axis, double epsilon,
                            const View& dx) {
  const View input = widened(ctx, x), weights = widened(ctx, dout);
  const View norm = padded_norm(ctx, x, axis, epsilon);
  const View projection = sum_of_products(ctx, input, weights, norm.shape);
  map_with_statistics(ctx, NormalizeGrad{}, dx, dout, input, norm, projection);
}

void ops::renorm(Context& ctx, const View& x, const Dims& norm_shape, double p, double max_norm,
                 const View& out) {
  map_with_statistics(ctx, Limit{max_norm}, out, x, unrounded_norm(ctx, x, p, norm_shape));
}

void ops::renorm_grad(Context& ctx, const View& x, const View& dout, const Dims& norm_shape,
                      double p, double max_norm, const View& dx) {
  const View input = widened(ctx, x), norm = unrounded_norm(ctx, x, p, norm_shape);
  const View projection = sum_of_products(ctx, input, widened(ctx, dout), norm_shape);
  const View along_norm = ctx.scratch(input.dtype, x.shape);
  p_norm_grad(ctx, input, norm, projection, p, along_norm);
  map_with_statistics(ctx, LimitGrad{max_norm}, dx, dout, norm, along_norm);
}

}  // namespace nvgpu
