#include "headers/math/arithmetic_kernel.h"
#include "headers/nn/channel_order.h"
#include "kernels/nn/layer_norm_tuned.cuh"
#include "kernels/primitives/for_each.cuh"
#include "kernels/primitives/rows.cuh"
#include "kernels/primitives/sum_to.h"

namespace nvgpu {
namespace {

// Rows that the tuned kernels refuse are converted to one of these.
using ComputeTypes = Types<float, double>;

template <class A>
struct Forward {
  RowNorm<A> norm;

  template <class Row>
  __device__ void operator()(Row& row) const {
    const A sum = row.reduce(Plus{}, [](auto, A x) { return x; });
    const A mean = norm.is_centred() ? norm.average(sum) : 0;
    const A variance =
        norm.average(row.reduce(Plus{}, [=](auto, A x) { return (x - mean) * (x - mean); }));
    if (row.is_leader()) norm.save(row.index(), mean, variance);
    const Standardizer<A> standardize = norm.standardizer(mean, variance);
    row.write([=](auto, A x) { return standardize(x); });
  }
};

template <class A>
struct Backward {
  RowNorm<A> norm;

  template <class Row>
  __device__ void operator()(Row& row) const {
    const Standardizer<A> standardize = norm.saved(row.index());
    const GradientSums<A> averages =
        norm.averages({row.reduce(Plus{}, [](auto, A, A g) { return g; }),
                       row.reduce(Plus{}, [=](auto, A x, A g) { return g * standardize(x); })});
    row.write([=](auto, A x, A g) { return input_gradient(standardize, averages, x, g); });
  }
};

template <class A>
struct ScaleGradientTerm {
  static constexpr int kLanes = 1;
  RowNorm<A> norm;

  __device__ void operator()(A& term, A x, A dout, int64_t row) const {
    term = dout * norm.saved(row)(x);
  }
};

// A scale or a bias, as one row.
OptionalView as_row(Context& ctx, const OptionalView& parameter, const View& x, const char* name) {
  if (!parameter) return std::nullopt;
  require(parameter->numel() == x.shape[1] && is_floating(parameter->dtype), "the ", name,
          " must be ", x.shape[1], " floats, but is ", parameter->dtype, " of shape ",
          parameter->shape);
  return reshaped(ctx, *parameter, {x.shape[1]});
}

void sum_columns(Context& ctx, const View& terms, const View& gradient) {
  const View total = ctx.scratch(terms.dtype, {terms.shape[1]});
  sum_to(ctx, terms, total);
  copy(ctx, total, gradient.flatten());
}

}  // namespace

void ops::layer_norm(Context& ctx, const View& x, const OptionalView& scale,
                     const OptionalView& bias, double epsilon, const RowStatistics& statistics,
                     const View& out) {
  const OptionalView gain = as_row(ctx, scale, x, "scale"), shift = as_row(ctx, bias, x, "bias");
  if (x.empty()) {
    if (statistics.mean) fill(ctx, 0, *statistics.mean);
    return fill(ctx, 0, statistics.spread);
  }
  if (tuned_layer_norm::accepts(x)) {
    return tuned_layer_norm::forward(ctx, x, gain, shift, {statistics, epsilon, x.shape[1]}, out);
  }
  const DType dtype = compute_dtype(x.dtype);
  const View result = staging_for(ctx, out, ChannelOrder::kFirst, dtype);
  dispatch<ComputeTypes>(dtype, [&](auto zero) {
    using A = decltype(zero);
    for_each_row<A>(ctx, Forward<A>{{statistics, epsilon, x.shape[1]}}, 1, result,
                    converted(ctx, x, dtype));
  });
  if (gain) multiply(ctx, result, converted(ctx, *gain, dtype), result);
  if (shift) add(ctx, result, converted(ctx, *shift, dtype), result);
  copy(ctx, result, out);
}

void ops::layer_norm_grad(Context& ctx, const View& x, const OptionalView& scale, const View& dout,
                          double epsilon, const RowStatistics& statistics, const OptionalView& dx,
                          const OptionalView& dscale, const OptionalView& dbias) {
  const OptionalView gain = as_row(ctx, scale, x, "scale");
  if (x.empty()) {
    if (dscale) fill(ctx, 0, *dscale);
    if (dbias) fill(ctx, 0, *dbias);
    return;
  }
  const DType dtype = compute_dtype(x.dtype);
  require(statistics.spread.dtype == dtype && statistics.spread.numel() == x.shape[0],
          "saved statistics of shape ", statistics.spread.shape, " do not fit ", x.shape[0],
          " rows");
  if (tuned_layer_norm::accepts(x)) {
    return tuned_layer_norm::backward(ctx, x, gain, dout, {statistics, epsilon, x.shape[1]}, dx,
                                      dscale, dbias);
  }
  const View input = converted(ctx, x, dtype), dy = converted(ctx, dout, dtype);
  const View terms = ctx.scratch(dtype, x.shape);
  if (dbias) sum_columns(ctx, dy, *dbias);
  dispatch<ComputeTypes>(dtype, [&](auto zero) {
    using A = decltype(zero);
    const RowNorm<A> norm(statistics, epsilon, x.shape[1]);
    if (dscale) {
      for_each(ctx, ScaleGradientTerm<A>{norm}, write<A>(terms), read<A>(input), read<A>(dy),
               coordinate(x.shape, 0));
      sum_columns(ctx, terms, *dscale);
    }
    if (!dx) return;
    if (gain) multiply(ctx, dy, converted(ctx, *gain, dtype), terms);
    const View result = dx->dtype == dtype ? *dx : terms;
    for_each_row<A>(ctx, Backward<A>{norm}, 1, result, input, gain ? terms : dy);
    copy(ctx, result, *dx);
  });
}

}  // namespace nvgpu
