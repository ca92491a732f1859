#include "headers/loss/nll_loss_kernel.h"
#include "kernels/loss/labels.cuh"
#include "kernels/primitives/map.cuh"
#include "kernels/primitives/sum_to.h"

namespace nvgpu {
namespace {

template <class A>
struct ClassWeights {
  const A* weights;
  __device__ A operator()(int64_t label) const { return weights ? weights[label] : 1; }
};

template <class A>
ClassWeights<A> class_weights(Context& ctx, const OptionalView& weight, int64_t classes) {
  if (!weight) return {nullptr};
  require(weight->numel() == classes, "there are ", classes, " classes, but the weight has shape ",
          weight->shape);
  return {densified(ctx, converted(ctx, *weight, kDType<A>)).template as<A>()};
}

template <class T>
struct NllTerm {
  using A = Compute<T>;
  static constexpr int kLanes = 1;
  Classes classes;
  ClassWeights<A> weight_of;
  int64_t class_stride;

  __device__ void operator()(A& term, A& weight, int64_t label, const T* row) const {
    label = classes(label);
    weight = label == kNoClass ? 0 : weight_of(label);
    term = label == kNoClass ? 0 : -weight * widen(row[label * class_stride]);
  }
};

// If every label is ignored, Paddle's mean is 0 and not NaN.
struct WeightedMean {
  static constexpr int kLanes = 1;
  template <class A>
  __device__ A operator()(A sum, A total_weight) const {
    return total_weight == 0 ? sum : sum / total_weight;
  }
};

template <class T>
struct NllGrad {
  using A = Compute<T>;
  static constexpr int kLanes = 1;
  Classes classes;
  ClassWeights<A> weight_of;
  int64_t class_stride;
  const A* total_weight;  // null unless the loss is a mean

  __device__ void operator()(T* row, A dout, int64_t label) const {
    label = classes(label);
    if (label == kNoClass) return;
    const A share = total_weight ? WeightedMean{}(dout, *total_weight) : dout;
    row[label * class_stride] = convert<T>(-weight_of(label) * share);
  }
};

}  // namespace

void ops::nll_loss(Context& ctx, const View& x, const View& label, const OptionalView& weight,
                   int64_t ignore_index, LossReduction reduction, const View& out,
                   const View& total_weight) {
  require(x.rank() >= 2 && x.shape[1] > 0, "an input of shape ", x.shape, " has no classes");
  const View rows = x.select(1, 0);
  const DType wide = compute_dtype(x.dtype);
  const View terms = ctx.scratch(wide, rows.shape), weights = ctx.scratch(wide, rows.shape);
  dispatch<Floats>(x.dtype, [&](auto zero) {
    using T = decltype(zero);
    using A = Compute<T>;
    const NllTerm<T> op{{IndexRange::from_zero(ctx, x.shape[1]), ignore_index},
                        class_weights<A>(ctx, weight, x.shape[1]),
                        x.strides[1]};
    for_each(ctx, op, write<A>(terms), write<A>(weights),
             read<int64_t>(hard_labels(ctx, label, rows.shape)), address<T>(rows));
  });
  if (reduction == LossReduction::kNone) {
    fill(ctx, 0, total_weight);
    return copy(ctx, terms, out);
  }
  sum_to(ctx, weights, total_weight);
  if (reduction == LossReduction::kSum) return sum_to(ctx, terms, out);
  const View mean = out.dtype == wide ? out : ctx.scratch(wide, out.shape);
  sum_to(ctx, terms, mean);
  map<WideFloats>(ctx, WeightedMean{}, mean, mean, total_weight);
  if (out.dtype != wide) copy(ctx, mean, out);
}

void ops::nll_loss_grad(Context& ctx, const View& label, const OptionalView& weight,
                        const View& total_weight, const View& dout, int64_t ignore_index,
                        LossReduction reduction, const View& dx) {
  const View rows = dx.select(1, 0);
  const View scales = reduction == LossReduction::kNone ? reshaped(ctx, dout, rows.shape) : dout;
  fill(ctx, 0, dx);
  dispatch<Floats>(dx.dtype, [&](auto zero) {
    using T = decltype(zero);
    using A = Compute<T>;
    const View total = converted(ctx, total_weight, kDType<A>);
    const NllGrad<T> op{{IndexRange::from_zero(ctx, dx.shape[1]), ignore_index},
                        class_weights<A>(ctx, weight, dx.shape[1]),
                        dx.strides[1],
                        reduction == LossReduction::kMean ? total.as<A>() : nullptr};
    for_each(ctx, op, address<T>(rows), read<T>(scales),
             read<int64_t>(hard_labels(ctx, label, rows.shape)));
  });
}

}  // namespace nvgpu
