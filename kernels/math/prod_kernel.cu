#include "headers/math/prod_kernel.h"
#include "kernels/math/scaled.cuh"
#include "kernels/math/working_dtype.h"
#include "kernels/primitives/map.cuh"
#include "kernels/primitives/reduce.cuh"

namespace nvgpu {
namespace {

template <class A>
using IntegerProduct = Fold<A, Times>;

template <class A>
struct Product {
  using State = Scaled<A>;
  bool only_ordinary = false;

  __device__ State identity() const { return {1, 0}; }
  __device__ State load(A x, int64_t) const {
    return only_ordinary ? OddFactors::ordinary(x) : State::of(x);
  }
  __device__ State combine(State a, State b) const { return a * b; }
  __device__ A finish(State total, int64_t) const {
    return only_ordinary ? total.factor : total.value();
  }
};

// What the factor that Product gives for the gradient lacks, as the two halves of a complex number:
// its power of two, and the counts of odd factors. Those stop at 2, so that a double holds them.
template <class A>
struct PowerAndCounts {
  struct State {
    Scaled<A> product;
    int64_t counts;
  };

  __device__ State identity() const { return {{1, 0}, 0}; }
  __device__ State load(A x, int64_t) const { return {OddFactors::ordinary(x), OddFactors::in(x)}; }
  __device__ State combine(State a, State b) const {
    const auto capped = [sum = a.counts + b.counts](int64_t unit) {
      return minimum(sum & OddFactors::kField * unit, 2 * unit);
    };
    return {a.product * b.product,
            capped(OddFactors::kZero) + capped(OddFactors::kInfinity) + capped(OddFactors::kNan)};
  }
  __device__ Complex<double> finish(State total, int64_t) const {
    return {static_cast<double>(total.product.power), static_cast<double>(total.counts)};
  }
};

struct ProductGrad {
  static constexpr int kLanes = 1;

  template <class A>
  __device__ A operator()(A dout, A x, A factor, Complex<double> rest) const {
    return OddFactors::gradient(dout, x, {factor, static_cast<int64_t>(rest.re)},
                                static_cast<int64_t>(rest.im));
  }
};

}  // namespace

void ops::prod(Context& ctx, const View& x, const View& out) {
  if (is_floating(x.dtype) || is_complex(x.dtype)) return reduce<Inexact, Product>(ctx, out, x);
  reduce<Indices, IntegerProduct>(ctx, out, x);
}

void ops::prod_grad(Context& ctx, const View& x, const View& dout, const View& dx) {
  const View factors = widened(ctx, x);
  const View product = ctx.scratch(factors.dtype, dout.shape);
  const View rest = ctx.scratch(DType::kComplex128, dout.shape);
  write_as(ctx, factors.dtype, dx, [&](const View& gradient) {
    dispatch<Join<WideFloats, Complexes>>(factors.dtype, [&](auto zero) {
      using A = decltype(zero);
      // Both reductions multiply in the same order, so their results belong together.
      reduce_as<A, A>(ctx, Product<A>{/*only_ordinary=*/true}, product, factors);
      reduce_as<Complex<double>, A>(ctx, PowerAndCounts<A>{}, rest, factors);
      map_as<A, A, A, A, Complex<double>>(ctx, ProductGrad{}, gradient, widened(ctx, dout), factors,
                                          product, rest);
    });
  });
}

}  // namespace nvgpu
