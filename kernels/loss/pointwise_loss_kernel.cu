#include "headers/loss/pointwise_loss_kernel.h"
#include "headers/math/arithmetic_kernel.h"
#include "headers/math/compare_kernel.h"
#include "kernels/device/numbers/logistic.cuh"
#include "kernels/primitives/faults.cuh"
#include "kernels/primitives/gradients.cuh"

namespace nvgpu {
namespace {

// Paddle's limits, which keep a certain and wrong prediction finite.
constexpr float kLowestLog = -100;
constexpr double kLeastVariance = 1e-12;

struct Bce {
  ValueCheck check;

  template <class A>
  __device__ A operator()(A x, A y) const {
    if (!check(x >= 0 && x <= 1, x)) return 0;
    return (y - 1) * maximum(log1p(-x), A(kLowestLog)) - y * maximum(log(x), A(kLowestLog));
  }
};

struct BceGrad {
  template <class A>
  __device__ A operator()(A x, A y, A dout) const {
    return dout * (x - y) / maximum((1 - x) * x, A(kLeastVariance));
  }
};

struct LogLoss {
  static constexpr int kLanes = 1;
  Scalar epsilon;

  template <class A>
  __device__ A operator()(A x, A y) const {
    const A e = scalar_as<A>(epsilon);
    return (y - 1) * log(1 - x + e) - y * log(x + e);
  }
};

struct LogLossGrad {
  static constexpr int kLanes = 1;
  Scalar epsilon;

  template <class A>
  __device__ A operator()(A x, A y, A dout) const {
    const A e = scalar_as<A>(epsilon);
    return dout * ((1 - y) / (1 - x + e) - y / (x + e));
  }
};

// The loss is for_0 * softplus(x) + for_1 * softplus(-x), in which nothing cancels.
template <class A>
struct Sides {
  A for_0, for_1;
};

template <class A>
struct Weighing {
  A ignored;
  bool has_weight;
  const A* count;  // null unless the loss is normalized

  __device__ Sides<A> operator()(A y, A weight) const {
    const A share = count ? 1 / *count : 1;
    return {(1 - y) * share, (has_weight ? weight - 1 + y : y) * share};
  }
};

template <class A>
struct SigmoidLoss {
  Weighing<A> weighing;

  __device__ A operator()(A x, A y, A weight) const {
    if (y == weighing.ignored) return 0;
    const auto [for_0, for_1] = weighing(y, weight);
    const A wrong_side = x > 0 ? for_0 : for_1;
    // An infinite logit on the label's side costs nothing.
    return (wrong_side == 0 ? 0 : wrong_side * fabs(x)) + (for_0 + for_1) * log1p(exp(-fabs(x)));
  }
};

template <class A>
struct SigmoidLossGrad {
  Weighing<A> weighing;

  __device__ A operator()(A x, A y, A weight, A dout) const {
    if (y == weighing.ignored) return 0;
    const auto [for_0, for_1] = weighing(y, weight);
    return dout * (for_0 * logistic(x) - for_1 * logistic(-x));
  }
};

// out = Op<A>{weighing}(x, label, weight, rest...)
template <template <class> class Op, class... Views>
void map_weighed(Context& ctx, const View& out, const View& x, const ops::BinaryLabels& labels,
                 const Views&... rest) {
  const View label = converted(ctx, labels.label, x.dtype);
  View count;
  if (labels.normalize) {
    const View counted = ctx.scratch(DType::kBool, label.shape);
    ops::not_equal(ctx, label, constant(ctx, labels.ignore_index, label.dtype), counted);
    count = ctx.scratch(compute_dtype(x.dtype), {});
    sum_to(ctx, counted, count);
  }
  dispatch<Floats>(x.dtype, [&](auto zero) {
    using T = decltype(zero);
    using A = Compute<T>;
    const Weighing<A> weighing{A(labels.ignore_index), labels.weight.has_value(), count.as<A>()};
    map<Types<T>>(ctx, Op<A>{weighing}, out, x, label,
                  converted(ctx, labels.weight.value_or(label), x.dtype), rest...);
  });
}

struct Huber {
  Scalar delta;

  template <class A>
  __device__ void operator()(A& out, A& residual, A x, A y) const {
    residual = y - x;
    const A size = fabs(residual), limit = scalar_as<A>(delta);
    out = size <= limit ? size * size / 2 : limit * (size - limit / 2);
  }
};

struct HuberGrad {
  Scalar delta;
  float sign;

  template <class A>
  __device__ A operator()(A residual, A dout) const {
    const A limit = scalar_as<A>(delta);
    return sign * dout * minimum(maximum(residual, -limit), limit);
  }
};

}  // namespace

void ops::bce_loss(Context& ctx, const View& x, const View& label, const View& out) {
  const ValueCheck check(ctx, "the input must be within [0, 1], but is");
  map<Floats>(ctx, Bce{check}, out, x, converted(ctx, label, x.dtype));
}

void ops::bce_loss_grad(Context& ctx, const View& x, const View& label, const View& dout,
                        const View& dx) {
  map<Floats>(ctx, BceGrad{}, dx, x, converted(ctx, label, x.dtype), dout);
}

void ops::log_loss(Context& ctx, const View& x, const View& label, double epsilon,
                   const View& out) {
  map<Floats>(ctx, LogLoss{epsilon}, out, x, converted(ctx, label, x.dtype));
}

void ops::log_loss_grad(Context& ctx, const View& x, const View& label, const View& dout,
                        double epsilon, const View& dx) {
  map<Floats>(ctx, LogLossGrad{epsilon}, dx, x, converted(ctx, label, x.dtype), dout);
}

void ops::sigmoid_cross_entropy(Context& ctx, const View& x, const BinaryLabels& labels,
                                const View& out) {
  map_weighed<SigmoidLoss>(ctx, out, x, labels);
}

void ops::sigmoid_cross_entropy_grad(Context& ctx, const View& x, const BinaryLabels& labels,
                                     const View& dout, const View& dx) {
  map_weighed<SigmoidLossGrad>(ctx, dx, x, labels, dout);
}

void ops::huber_loss(Context& ctx, const View& x, const View& label, double delta, const View& out,
                     const View& residual) {
  dispatch<Floats>(x.dtype, [&](auto zero) {
    using T = decltype(zero);
    for_each(ctx, Huber{delta}, write<T>(out), write<T>(residual), read<T>(x),
             read<T>(converted(ctx, label, x.dtype)));
  });
}

void ops::huber_loss_grad(Context& ctx, const View& residual, const View& dout, double delta,
                          const OptionalView& dx, const OptionalView& dlabel) {
  const auto with_sign = [&](float sign) {
    return [&, sign](const View& out) {
      map<Floats>(ctx, HuberGrad{delta, sign}, out, residual, dout);
    };
  };
  write_gradients(dout, dx, dlabel, with_sign(-1), with_sign(1));
}

void ops::label_smooth(Context& ctx, const View& label, const OptionalView& prior, double share,
                       const View& out) {
  const int64_t classes = label.at_least_1d().shape.back();
  if (!prior) return scale(ctx, label, 1 - share, share / classes, true, out);
  require(prior->numel() == classes, "there are ", classes, " classes, but prior_dist has shape ",
          prior->shape);
  const View added = ctx.scratch(out.dtype, prior->shape);
  scale(ctx, converted(ctx, *prior, out.dtype), share, 0, true, added);
  scale(ctx, label, 1 - share, 0, true, out);
  add(ctx, out.at_least_1d(), added.flatten(), out.at_least_1d());
}

}  // namespace nvgpu
