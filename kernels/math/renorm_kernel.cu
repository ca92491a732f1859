#include "headers/math/renorm_kernel.h"
#include "headers/math/vector_norm_kernel.h"
#include "kernels/math/unrounded.cuh"
#include "kernels/primitives/sum_to.h"

namespace nvgpu {
namespace {

struct PaddedRoot {
  static constexpr int kLanes = 1;
  Scalar epsilon;

  template <class A>
  __device__ A operator()(A squares) const {
    return sqrt(squares + scalar_as<A>(epsilon));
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

View norms_of(Context& ctx, const View& x, double p, const Dims& shape) {
  const View norms = ctx.scratch(compute_dtype(x.dtype), shape);
  ops::p_norm(ctx, x, p, norms);
  return norms;
}

View padded_norm(Context& ctx, const View& x, int axis, double epsilon) {
  const View norm = ctx.scratch(compute_dtype(x.dtype), reduced_shape(x.shape, {axis}));
  ops::squared_l2_norm(ctx, x, norm);
  map<WideFloats>(ctx, PaddedRoot{epsilon}, norm, norm);
  return norm;
}

View sum_of_products(Context& ctx, const View& a, const View& b, const Dims& shape) {
  const View total = ctx.scratch(a.dtype, shape);
  sum_products_to(ctx, a, b, total);
  return total;
}

}  // namespace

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
  map_with_statistics(ctx, Limit{max_norm}, out, x, norms_of(ctx, x, p, norm_shape));
}

void ops::renorm_grad(Context& ctx, const View& x, const View& dout, const Dims& norm_shape,
                      double p, double max_norm, const View& dx) {
  const View input = widened(ctx, x), norm = norms_of(ctx, x, p, norm_shape);
  const View projection = sum_of_products(ctx, input, widened(ctx, dout), norm_shape);
  const View along_norm = ctx.scratch(input.dtype, x.shape);
  p_norm_grad(ctx, input, norm, projection, p, along_norm);
  map_with_statistics(ctx, LimitGrad{max_norm}, dx, dout, norm, along_norm);
}

}  // namespace nvgpu
