#include "headers/nn/cross_entropy_kernel.h"
#include "kernels/primitives/index_range.cuh"
#include "kernels/primitives/long_rows.cuh"
#include "kernels/primitives/map.cuh"
#include "kernels/primitives/sum_to.h"

namespace nvgpu {
namespace {

constexpr int64_t kNoClass = -1;

struct Classes {
  IndexRange range;
  int64_t ignore_index;

  __device__ int64_t operator()(int64_t label) const {
    return label != ignore_index && range.resolve(label) ? label : kNoClass;
  }
};

// A dense array with one number for each row, of type T or of its compute type.
template <class T>
struct PerRow {
  void* data;
  bool wide;

  explicit PerRow(const View& view) : data(view.data), wide(view.dtype != kDType<T>) {
    require(view.is_dense() && (!wide || view.dtype == kDType<Compute<T>>), "a loss of dtype ",
            view.dtype, " does not go with inputs of dtype ", kDType<T>);
  }
  __device__ Compute<T> get(int64_t row) const {
    return wide ? static_cast<Compute<T>*>(data)[row] : widen(static_cast<T*>(data)[row]);
  }
  __device__ void set(int64_t row, Compute<T> value) const {
    if (wide) {
      static_cast<Compute<T>*>(data)[row] = value;
    } else {
      static_cast<T*>(data)[row] = convert<T>(value);
    }
  }
};

// One instruction, where Larger takes three. A NaN that it drops still reaches the sum.
struct Peak : Larger {
  template <class A>
  __device__ A operator()(A a, A b) const {
    return fmax(a, b);
  }
};

template <class T>
struct HardLabelLoss {
  using A = Compute<T>;
  const int64_t* labels;
  Classes classes;
  PerRow<T> loss;

  template <class Row>
  __device__ void operator()(Row& row) const {
    const int64_t label = classes(labels[row.index()]);
    const A chosen = row.reduce(
        Plus{}, [=](auto i, A x) { return i == static_cast<decltype(i)>(label) ? x : A(0); });
    const A peak = row.reduce(Peak{}, [](auto, A x) { return x; });
    const A total = row.reduce(Plus{}, [=](auto, A x) { return fast_exp(x - peak); });
    const A share = 1 / total;
    row.write([=](auto, A x) { return fast_exp(x - peak) * share; });
    if (row.is_leader()) {
      loss.set(row.index(), label == kNoClass ? 0 : log(total) + (peak - chosen));
    }
  }
};

template <class T>
struct HardLabelGrad {
  using A = Compute<T>;
  const int64_t* labels;
  Classes classes;
  PerRow<T> dloss;

  template <class Row>
  __device__ void operator()(Row& row) const {
    const int64_t label = classes(labels[row.index()]);
    const auto is_label = [=](auto i) { return i == static_cast<decltype(i)>(label); };
    // This is 1 - p[label], with the digits that were lost when a p near 1 was rounded.
    const A others = row.reduce(Plus{}, [=](auto i, A p) { return is_label(i) ? A(0) : p; });
    const A scale = dloss.get(row.index());
    const bool ignored = label == kNoClass;
    row.write([=](auto i, A p) { return ignored ? A(0) : (is_label(i) ? -others : p) * scale; });
  }
};

template <class T>
struct SoftLabelLoss {
  using A = Compute<T>;
  PerRow<T> loss;

  template <class Row>
  __device__ void operator()(Row& row) const {
    const A peak = row.reduce(Peak{}, [](auto, A x, A) { return x; });
    const A total = row.reduce(Plus{}, [=](auto, A x, A) { return fast_exp(x - peak); });
    const A log_total = log(total), share = 1 / total;
    // A class that is masked out with -inf costs nothing while its label is 0.
    const A cost = row.reduce(
        Plus{}, [=](auto, A x, A y) { return y == 0 ? A(0) : y * (log_total + (peak - x)); });
    row.write([=](auto, A x, A) { return fast_exp(x - peak) * share; });
    if (row.is_leader()) loss.set(row.index(), cost);
  }
};

// As in Paddle, each row of labels is taken to sum to 1.
struct SoftLabelGrad {
  template <class A>
  __device__ A operator()(A p, A y, A dloss) const {
    return (p - y) * dloss;
  }
};

// Without softmax, both kinds of label weigh -log(p). Paddle stands 1e20 in for its infinity.
struct Surprise {
  static constexpr int kLanes = 1;
  template <class A>
  __device__ A operator()(A p, A y) const {
    return y == 0 ? A(0) : y * (p == 0 ? A(1e20) : -log(p));
  }
};

struct SurpriseGrad {
  static constexpr int kLanes = 1;
  template <class A>
  __device__ A operator()(A p, A y, A dloss) const {
    return y == 0 ? A(0) : -y / p * dloss;
  }
};

struct OneHot {
  static constexpr int kLanes = 1;
  Classes classes;
  __device__ void operator()(bool& hot, int64_t label, int64_t position) const {
    hot = classes(label) == position;
  }
};

using ComputeTypes = Types<float, double>;

View integer_labels(Context& ctx, const View& label, const Dims& shape) {
  require(!is_floating(label.dtype) && !is_complex(label.dtype),
          "hard labels must be integers, not ", label.dtype);
  require(label.numel() == shape.product(), "labels of shape ", label.shape, " do not fit shape ",
          shape);
  return densified(ctx, converted(ctx, label, DType::kInt64)).reshape(shape);
}

// The arguments that the loss and its gradient share, checked.
struct Labels {
  int axis;
  Classes classes;
  View values;

  Labels(Context& ctx, const View& label, const View& x, const ops::CrossEntropyOptions& options)
      : axis(normalize_axis(options.axis, x.rank())),
        classes{IndexRange::from_zero(ctx, x.shape[axis]), options.ignore_index},
        values(options.soft_label ? label : integer_labels(ctx, label, x.shape.with(axis, 1))) {
    require(x.rank() > 0, "the input must have an axis of classes");
    require(!options.soft_label || label.shape == x.shape, "soft labels of shape ", label.shape,
            " do not fit an input of shape ", x.shape);
  }

  // A weight for each class of each row, in the compute type of `x`.
  View as_weights(Context& ctx, const View& x, bool soft) const {
    if (soft) return converted(ctx, values, compute_dtype(x.dtype));
    const View hot = ctx.scratch(DType::kBool, x.shape);
    for_each(ctx, OneHot{classes}, write<bool>(hot), read<int64_t>(values),
             coordinate(x.shape, axis));
    return converted(ctx, hot, compute_dtype(x.dtype));
  }
};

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

struct WeightedMean {
  static constexpr int kLanes = 1;
  template <class A>
  __device__ A operator()(A sum, A total_weight) const {
    return total_weight == 0 ? sum : sum / total_weight;
  }
};

template <class A>
struct NllGrad {
  int64_t ignore_index;
  ClassWeights<A> weight_of;
  const A* total_weight;  // null unless the loss is a mean

  __device__ void operator()(A& dx, A dout, int64_t label, int64_t position) const {
    dx = 0;
    if (label != position || label == ignore_index) return;
    dx = -weight_of(label) * (total_weight ? WeightedMean{}(dout, *total_weight) : dout);
  }
};

}  // namespace

void ops::cross_entropy_with_softmax(Context& ctx, const View& logits, const View& label,
                                     const CrossEntropyOptions& options, const View& softmax,
                                     const View& loss) {
  const Labels labels(ctx, label, logits, options);
  if (logits.empty()) return fill(ctx, 0, loss);
  if (!options.use_softmax) {
    const View terms = ctx.scratch(compute_dtype(logits.dtype), logits.shape);
    map<ComputeTypes>(ctx, Surprise{}, terms, converted(ctx, logits, terms.dtype),
                      labels.as_weights(ctx, logits, options.soft_label));
    sum_to(ctx, terms, loss);
    return copy(ctx, logits, softmax);
  }
  dispatch<Floats>(logits.dtype, [&](auto zero) {
    using T = decltype(zero);
    if (options.soft_label) {
      for_each_row<T>(ctx, SoftLabelLoss<T>{PerRow<T>(loss)}, labels.axis, softmax, logits,
                      converted(ctx, label, logits.dtype));
    } else {
      const HardLabelLoss<T> op{labels.values.as<int64_t>(), labels.classes, PerRow<T>(loss)};
      for_each_long_row<T>(ctx, op, labels.axis, softmax, logits);
    }
  });
}

void ops::cross_entropy_with_softmax_grad(Context& ctx, const View& label, const View& softmax,
                                          const View& dloss, const CrossEntropyOptions& options,
                                          const View& dlogits) {
  const Labels labels(ctx, label, softmax, options);
  if (softmax.empty()) return;
  const DType dtype = softmax.dtype;
  if (!options.use_softmax) {
    const View wide = ctx.scratch(compute_dtype(dtype), softmax.shape);
    map<ComputeTypes>(ctx, SurpriseGrad{}, wide, converted(ctx, softmax, wide.dtype),
                      labels.as_weights(ctx, softmax, options.soft_label),
                      converted(ctx, dloss, wide.dtype));
    return copy(ctx, wide, dlogits);
  }
  if (options.soft_label) {
    return map<Floats>(ctx, SoftLabelGrad{}, dlogits, softmax, converted(ctx, label, dtype),
                       converted(ctx, dloss, dtype));
  }
  dispatch<Floats>(dtype, [&](auto zero) {
    using T = decltype(zero);
    const PerRow<T> scales(densified(ctx, unaliased(ctx, dloss, dlogits)));
    const HardLabelGrad<T> op{labels.values.as<int64_t>(), labels.classes, scales};
    for_each_long_row<T>(ctx, op, labels.axis, dlogits, softmax);
  });
}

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
             read<int64_t>(integer_labels(ctx, label, rows.shape)), address<T>(rows));
  });
  if (reduction == LossReduction::kNone) {
    fill(ctx, 0, total_weight);
    return copy(ctx, terms, out);
  }
  sum_to(ctx, weights, total_weight);
  if (reduction == LossReduction::kSum) return sum_to(ctx, terms, out);
  const View mean = out.dtype == wide ? out : ctx.scratch(wide, out.shape);
  sum_to(ctx, terms, mean);
  map<ComputeTypes>(ctx, WeightedMean{}, mean, mean, total_weight);
  if (out.dtype != wide) copy(ctx, mean, out);
}

void ops::nll_loss_grad(Context& ctx, const View& label, const OptionalView& weight,
                        const View& total_weight, const View& dout, int64_t ignore_index,
                        LossReduction reduction, const View& dx) {
  const Dims rows = dx.shape.with(1, 1);
  const View scales = reduction == LossReduction::kNone ? reshaped(ctx, dout, rows) : dout;
  dispatch<Floats>(dx.dtype, [&](auto zero) {
    using T = decltype(zero);
    using A = Compute<T>;
    const View total = converted(ctx, total_weight, kDType<A>);
    const NllGrad<A> op{ignore_index, class_weights<A>(ctx, weight, dx.shape[1]),
                        reduction == LossReduction::kMean ? total.as<A>() : nullptr};
    for_each(ctx, op, write<T>(dx), read<T>(scales),
             read<int64_t>(integer_labels(ctx, label, rows)), coordinate(dx.shape, 1));
  });
}

}  // namespace nvgpu
