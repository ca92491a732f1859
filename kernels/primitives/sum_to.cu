#include "kernels/primitives/reduce.cuh"
#include "kernels/primitives/sum_to.h"

namespace nvgpu {
namespace {

template <class A>
using Sum = Fold<A, Plus>;

template <class A>
struct SumOfProducts : Sum<A> {
  __device__ A load(A a, A b, int64_t) const { return a * b; }
};

// Integers wrap, so summing them in 64 bits and narrowing afterwards gives the same result.
void sum_integers(Context& ctx, const View& source, const View& target) {
  const View total =
      target.dtype == DType::kInt64 ? target : ctx.scratch(DType::kInt64, target.shape);
  dispatch<Join<Integers, Bools>>(source.dtype, [&](auto zero) {
    reduce_as<int64_t, decltype(zero)>(ctx, Sum<int64_t>{}, total, source);
  });
  copy(ctx, total, target);
}

bool is_exact(DType dtype) { return !is_floating(dtype) && !is_complex(dtype); }

}  // namespace

void sum_to(Context& ctx, const View& source, const View& target) {
  if (target.empty()) return;
  if (source.numel() == target.numel()) return copy(ctx, source, target.broadcast_to(source.shape));
  if (is_exact(target.dtype)) {
    const bool wraps_alike = is_exact(source.dtype) && target.dtype != DType::kBool;
    return sum_integers(ctx, wraps_alike ? source : converted(ctx, source, target.dtype), target);
  }
  if (is_half(source.dtype) && target.dtype == DType::kFloat32) {
    return dispatch<Halves>(source.dtype, [&](auto zero) {
      reduce_as<float, decltype(zero)>(ctx, Sum<float>{}, target, source);
    });
  }
  reduce<Inexact, Sum>(ctx, target, converted(ctx, source, target.dtype));
}

void sum_products_to(Context& ctx, const View& a, const View& b, const View& target) {
  dispatch<Floats>(target.dtype, [&](auto zero) {
    using T = decltype(zero);
    reduce_as<T, T>(ctx, SumOfProducts<Compute<T>>{}, target, a, b);
  });
}

View unreduced(Context& ctx, const View& target, const Dims& shape) {
  if (!target.empty() && target.numel() == shape.product()) return target.broadcast_to(shape);
  return ctx.scratch(target.dtype, shape);
}

}  // namespace nvgpu
