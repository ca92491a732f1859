#include "headers/loss/cross_entropy_kernel.h"
#include "kernels/loss/labels.cuh"
#include "kernels/nn/row_softmax.cuh"
#include "kernels/primitives/long_rows.cuh"
#include "kernels/primitives/map.cuh"
#include "kernels/primitives/sum_to.h"

namespace nvgpu {
namespace {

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

template <class T, bool kWritesErrors = false>
struct HardLabelLoss {
  using A = Compute<T>;
  const int64_t* labels;
  Classes classes;
  PerRow<T> loss;

  template <class Row>
  __device__ void operator()(Row& row) const {
    const int64_t label = classes(labels[row.index()]);
    const auto is_label = [=](auto i) { return i == static_cast<decltype(i)>(label); };
    const A chosen = row.reduce(Plus{}, [=](auto i, A x) { return is_label(i) ? x : A(0); });
    const RowSoftmax<A> softmax(row);
    const bool ignored = label == kNoClass;
    const A cost = ignored ? 0 : 0 - softmax.log_probability(chosen);
    if constexpr (kWritesErrors) {
      const A shortfall = expm1(-cost);
      row.write([=](auto i, A x) {
        return ignored ? A(0) : is_label(i) ? shortfall : softmax.probability(x);
      });
    } else {
      row.write([=](auto, A x) { return softmax.probability(x); });
    }
    if (row.is_leader()) loss.set(row.index(), cost);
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
    const RowSoftmax<A> softmax(row);
    // A class that is masked out with -inf costs nothing while its label is 0.
    const A cost = row.reduce(
        Plus{}, [=](auto, A x, A y) { return y == 0 ? A(0) : -y * softmax.log_probability(x); });
    row.write([=](auto, A x, A) { return softmax.probability(x); });
    if (row.is_leader()) loss.set(row.index(), cost);
  }
};

// A row of labels need not sum to 1.
template <class T>
struct SoftLabelGrad {
  using A = Compute<T>;
  PerRow<T> dloss;

  template <class Row>
  __device__ void operator()(Row& row) const {
    const A total = row.reduce(Plus{}, [](auto, A, A y) { return y; });
    const A scale = dloss.get(row.index());
    row.write([=](auto, A p, A y) { return (p * total - y) * scale; });
  }
};

// Without softmax, both kinds of label are weights of -log(p).
struct Surprise {
  static constexpr double kOfTheImpossible = 1e20;  // Paddle's stand-in for infinity
  static constexpr int kLanes = 1;
  template <class A>
  __device__ A operator()(A p, A y) const {
    return y == 0 ? A(0) : y * (p == 0 ? A(kOfTheImpossible) : -log(p));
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

// The arguments that the loss and its gradient share, checked.
struct Labels {
  int axis;
  Classes classes;
  View values;

  Labels(Context& ctx, const View& label, const View& x, const ops::CrossEntropyOptions& options)
      : axis(normalize_axis(options.axis, x.rank())),
        classes{IndexRange::from_zero(ctx, x.shape[axis]), options.ignore_index},
        values(options.soft_label ? label : hard_labels(ctx, label, x.shape.with(axis, 1))) {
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

}  // namespace

void ops::cross_entropy_with_softmax(Context& ctx, const View& logits, const View& label,
                                     const CrossEntropyOptions& options, const View& softmax,
                                     const View& loss) {
  const Labels labels(ctx, label, logits, options);
  if (logits.empty()) return fill(ctx, 0, loss);
  if (!options.use_softmax) {
    const View terms = ctx.scratch(compute_dtype(logits.dtype), logits.shape);
    map<WideFloats>(ctx, Surprise{}, terms, converted(ctx, logits, terms.dtype),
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

void ops::cross_entropy_with_errors(Context& ctx, const View& logits, const View& label,
                                    int64_t ignore_index, const View& errors, const View& loss) {
  const Labels labels(ctx, label, logits, {false, true, ignore_index, -1});
  if (logits.empty()) return fill(ctx, 0, loss);
  dispatch<Types<bfloat16>>(logits.dtype, [&](auto zero) {
    using T = decltype(zero);
    const HardLabelLoss<T, true> op{labels.values.as<int64_t>(), labels.classes, PerRow<T>(loss)};
    for_each_long_row<T>(ctx, op, labels.axis, errors, logits);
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
    map<WideFloats>(ctx, SurpriseGrad{}, wide, converted(ctx, softmax, wide.dtype),
                    labels.as_weights(ctx, softmax, options.soft_label),
                    converted(ctx, dloss, wide.dtype));
    return copy(ctx, wide, dlogits);
  }
  dispatch<Floats>(dtype, [&](auto zero) {
    using T = decltype(zero);
    const PerRow<T> scales(densified(ctx, unaliased(ctx, dloss, dlogits)));
    if (options.soft_label) {
      return for_each_row<T>(ctx, SoftLabelGrad<T>{scales}, labels.axis, dlogits, softmax,
                             converted(ctx, label, dtype));
    }
    const HardLabelGrad<T> op{labels.values.as<int64_t>(), labels.classes, scales};
    for_each_long_row<T>(ctx, op, labels.axis, dlogits, softmax);
  });
}

}  // namespace nvgpu
