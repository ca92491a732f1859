#include "headers/math/sum_kernel.h"
#include "headers/math/variance_kernel.h"
#include "kernels/math/unrounded.cuh"

namespace nvgpu {
namespace {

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
  map<WideFloats>(ctx, RootGrad{}, dvariance, root, converted(ctx, dout, root.dtype));
  variance_grad(ctx, x, dvariance, correction, dx);
}

}  // namespace nvgpu
