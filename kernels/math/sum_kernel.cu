#include "headers/math/arithmetic_kernel.h"
#include "headers/math/compare_kernel.h"
#include "headers/math/sum_kernel.h"
#include "headers/math/where_kernel.h"
#include "kernels/primitives/reduce.cuh"
#include "kernels/primitives/sum_to.h"

namespace nvgpu {
namespace {

template <class A>
struct Mean : Fold<A, Plus> {
  __device__ A finish(A total, int64_t length) const { return total / Real<A>(length); }
};

template <class Combiner>
void reduce_truth(Context& ctx, const View& x, const View& out) {
  reduce_as<bool, bool>(ctx, Fold<bool, Combiner>{}, out, converted(ctx, x, DType::kBool));
}

View is_number(Context& ctx, const View& x) {
  const View result = ctx.scratch(DType::kBool, x.shape);
  ops::equal(ctx, x, x, result);
  return result;
}

}  // namespace

void ops::sum(Context& ctx, const View& x, const View& out) { sum_to(ctx, x, out); }

void ops::sum_grad(Context& ctx, const View& dout, const View& dx) { copy(ctx, dout, dx); }

void ops::nansum(Context& ctx, const View& x, const View& out) {
  const View terms = ctx.scratch(x.dtype, x.shape);
  keep_where(ctx, is_number(ctx, x), x, terms);
  sum_to(ctx, terms, out);
}

void ops::nansum_grad(Context& ctx, const View& x, const View& dout, const View& dx) {
  keep_where(ctx, is_number(ctx, x), converted(ctx, dout, dx.dtype), dx);
}

void ops::mean(Context& ctx, const View& x, const View& out) {
  if (is_floating(x.dtype) || is_complex(x.dtype)) return reduce<Inexact, Mean>(ctx, out, x);
  if (out.empty()) return;
  // Paddle gives integers an integer mean, rounded towards zero.
  const View total = ctx.scratch(DType::kInt64, out.shape);
  sum_to(ctx, x, total);
  if (x.dtype != DType::kBool) div_scale(ctx, total, x.numel() / out.numel(), total);
  copy(ctx, total, out);
}

void ops::mean_grad(Context& ctx, const View& dout, const View& dx) {
  if (!dx.empty()) div_scale(ctx, dout, dx.numel() / dout.numel(), dx);
}

void ops::all(Context& ctx, const View& x, const View& out) { reduce_truth<Times>(ctx, x, out); }

void ops::any(Context& ctx, const View& x, const View& out) { reduce_truth<Plus>(ctx, x, out); }

}  // namespace nvgpu
