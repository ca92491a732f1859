#include "headers/math/compare_kernel.h"
#include "headers/math/prod_kernel.h"
#include "kernels/math/working_dtype.h"
#include "kernels/primitives/map.cuh"
#include "kernels/primitives/reduce.cuh"
#include "kernels/primitives/sum_to.h"

namespace nvgpu {
namespace {

template <class A>
struct Product : Fold<A, Times> {
  explicit Product(bool skips_zeros) : skips_zeros(skips_zeros) {}
  bool skips_zeros;

  __device__ A load(A x, int64_t) const { return skips_zeros && x == A(0) ? A(1) : x; }
};

using Factors = Join<Inexact, Indices>;

// The gradient times the product of all the other elements. No division could take a zero out of
// a product again, so the zeros are counted apart.
struct ProductGrad {
  static constexpr int kLanes = 2;

  template <class A>
  __device__ A operator()(A dout, A x, A product_of_nonzeros, int64_t zeros) const {
    if (zeros > (x == A(0))) return 0;
    return dout * conjugate(x == A(0) ? product_of_nonzeros : product_of_nonzeros / x);
  }
};

}  // namespace

void ops::prod(Context& ctx, const View& x, const View& out) {
  reduce<Factors, Product>(ctx, out, x, /*skips_zeros=*/false);
}

void ops::prod_grad(Context& ctx, const View& x, const View& dout, const View& dx) {
  const View factors = widened(ctx, x), is_zero = ctx.scratch(DType::kBool, x.shape);
  const View product = ctx.scratch(factors.dtype, dout.shape);
  const View zeros = ctx.scratch(DType::kInt64, dout.shape);
  reduce<Factors, Product>(ctx, product, factors, /*skips_zeros=*/true);
  equal(ctx, factors, constant(ctx, 0, factors.dtype), is_zero);
  sum_to(ctx, is_zero, zeros);
  write_as(ctx, factors.dtype, dx, [&](const View& gradient) {
    dispatch<Join<WideFloats, Complexes>>(factors.dtype, [&](auto zero) {
      using A = decltype(zero);
      map_as<A, A, A, A, int64_t>(ctx, ProductGrad{}, gradient, widened(ctx, dout), factors,
                                  product, zeros);
    });
  });
}

}  // namespace nvgpu
