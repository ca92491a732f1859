// Layer norm for any rows. Those of the usual lengths take the kernels of layer_norm_tuned.cuh.

#include "kernels/nn/layer_norm_tuned.cuh"
#include "kernels/primitives/for_range.cuh"
#include "kernels/primitives/rows.cuh"
#include "kernels/primitives/sum_to.h"

namespace nvgpu {
namespace {

// A scale or a bias in the compute type.
template <class A>
class Parameter {
 public:
  Parameter(Context& ctx, const OptionalView& row, A if_absent) : if_absent_(if_absent) {
    if (!row) return;
    values_ = densified(ctx, converted(ctx, *row, kDType<A>)).template as<A>();
    last_ = row->numel() - 1;
  }

  // for_each_row also asks for columns just outside the row, and drops what comes of them.
  template <class Column>
  __device__ A operator[](Column column) const {
    using Unsigned = std::make_unsigned_t<Column>;
    const bool inside = static_cast<Unsigned>(column) <= static_cast<Unsigned>(last_);
    return values_ && inside ? values_[column] : if_absent_;
  }

 private:
  const A* values_ = nullptr;
  int64_t last_ = 0;
  A if_absent_;
};

template <class A>
struct Forward {
  RowNorm<A> norm;
  Parameter<A> scale, bias;

  template <class Row>
  __device__ void operator()(Row& row) const {
    const A mean =
        norm.is_centred() ? norm.average(row.reduce(Plus{}, [](auto, A x) { return x; })) : 0;
    const A variance =
        norm.average(row.reduce(Plus{}, [=](auto, A x) { return (x - mean) * (x - mean); }));
    if (row.is_leader()) norm.save(row.index(), mean, variance);
    const Standardizer<A> standardize = norm.standardizer(mean, variance);
    row.write([&](auto i, A x) { return standardize(x) * scale[i] + bias[i]; });
  }
};

struct AddSums : Plus {
  template <class Sums>
  __device__ static Sums identity() {
    return {};
  }
};

template <class A>
struct InputGradient {
  RowNorm<A> norm;
  Parameter<A> scale;

  template <class Row>
  __device__ void operator()(Row& row) const {
    const Standardizer<A> standardize = norm.saved(row.index());
    const GradientSums<A> averages = norm.averages(row.reduce(AddSums{}, [&](auto i, A x, A dout) {
      const A g = dout * scale[i];
      return GradientSums<A>{g, g * standardize(x)};
    }));
    row.write([&](auto i, A x, A dout) {
      return input_gradient(standardize, averages, x, dout * scale[i]);
    });
  }
};

// With this many rows to a thread, its partial sums are a small share of the traffic.
constexpr int kRowsPerPart = 32;

// So many columns share the square root that each row's saved variance needs.
constexpr int kColumnsPerThread = 4;

// Each thread sums a part of a few columns, which are `threads_abreast` apart.
template <class T>
struct PartialParameterGradients {
  using A = Compute<T>;
  RowNorm<A> norm;
  const T *x, *dout;
  int64_t rows, length, threads_abreast;
  A *dscale, *dbias;  // [part, column]

  __device__ void operator()(int64_t i) const {
    const int64_t part = i / threads_abreast, left = i % threads_abreast;
    const int64_t first = part * kRowsPerPart, end = min(first + kRowsPerPart, rows);
    int64_t columns[kColumnsPerThread];  // those past the end repeat the last
#pragma unroll
    for (int k = 0; k < kColumnsPerThread; ++k)
      columns[k] = min(left + k * threads_abreast, length - 1);
    GradientSums<A> sums[kColumnsPerThread];
#pragma unroll 4
    for (int64_t row = first; row < end; ++row) {
      T xs[kColumnsPerThread], dys[kColumnsPerThread];
#pragma unroll
      for (int k = 0; k < kColumnsPerThread; ++k) {
        xs[k] = x[row * length + columns[k]], dys[k] = dout[row * length + columns[k]];
      }
      const Standardizer<A> standardize = norm.saved(row);
#pragma unroll
      for (int k = 0; k < kColumnsPerThread; ++k) {
        const A dy = widen(dys[k]);
        sums[k] = sums[k] + GradientSums<A>{dy, dy * standardize(widen(xs[k]))};
      }
    }
#pragma unroll
    for (int k = 0; k < kColumnsPerThread; ++k) {
      if (left + k * threads_abreast >= length) break;
      dscale[part * length + columns[k]] = sums[k].weighted;
      dbias[part * length + columns[k]] = sums[k].plain;
    }
  }
};

template <class T>
void parameter_gradients(Context& ctx, const RowNorm<Compute<T>>& norm, const View& x,
                         const View& dout, const OptionalView& dscale, const OptionalView& dbias) {
  using A = Compute<T>;
  const int64_t rows = x.shape[0], length = x.shape[1], parts = ceil_div(rows, kRowsPerPart);
  const View partials = ctx.scratch(kDType<A>, {2, parts, length});
  const View totals = ctx.scratch(kDType<A>, {2, 1, length});
  const int64_t threads_abreast = ceil_div(length, kColumnsPerThread);
  for_range(ctx, parts * threads_abreast,
            PartialParameterGradients<T>{
                norm, densified(ctx, x).as<T>(), densified(ctx, dout).as<T>(), rows, length,
                threads_abreast, partials.select(0, 0).as<A>(), partials.select(0, 1).as<A>()});
  sum_to(ctx, partials, totals);
  if (dscale) copy(ctx, totals.select(0, 0).reshape(dscale->shape), *dscale);
  if (dbias) copy(ctx, totals.select(0, 1).reshape(dbias->shape), *dbias);
}

// A scale or a bias, as one row.
OptionalView as_row(Context& ctx, const OptionalView& parameter, const View& x, const char* name) {
  if (!parameter) return std::nullopt;
  require(parameter->numel() == x.shape[1] && is_floating(parameter->dtype), "the ", name,
          " must be ", x.shape[1], " floats, but is ", parameter->dtype, " of shape ",
          parameter->shape);
  return reshaped(ctx, *parameter, {x.shape[1]});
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
  // Some of Paddle's norms give their result the dtype of the scale, and it should have its digits.
  if (is_half(x.dtype) && out.dtype == DType::kFloat32) {
    return layer_norm(ctx, converted(ctx, x, out.dtype), gain, shift, epsilon, statistics, out);
  }
  if (tuned_layer_norm::accepts_forward(x)) {
    return tuned_layer_norm::forward(ctx, x, gain, shift, {statistics, epsilon, x.shape[1]}, out);
  }
  const View result = out.dtype == x.dtype ? out : ctx.scratch(x.dtype, out.shape);
  dispatch<Floats>(x.dtype, [&](auto zero) {
    using T = decltype(zero);
    const Forward<Compute<T>> op{
        {statistics, epsilon, x.shape[1]}, {ctx, gain, 1}, {ctx, shift, 0}};
    for_each_row<T>(ctx, op, 1, result, x);
  });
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
  if (tuned_layer_norm::accepts_backward(x)) {
    return tuned_layer_norm::backward(ctx, x, gain, dout, {statistics, epsilon, x.shape[1]}, dx,
                                      dscale, dbias);
  }
  const View dy = converted(ctx, dout, x.dtype);
  dispatch<Floats>(x.dtype, [&](auto zero) {
    using T = decltype(zero);
    using A = Compute<T>;
    const RowNorm<A> norm(statistics, epsilon, x.shape[1]);
    // First, since `dx` may have the memory of `dout`.
    if (dscale || dbias) parameter_gradients<T>(ctx, norm, x, dy, dscale, dbias);
    if (dx) for_each_row<T>(ctx, InputGradient<A>{norm, {ctx, gain, 1}}, 1, *dx, x, dy);
  });
}

}  // namespace nvgpu
