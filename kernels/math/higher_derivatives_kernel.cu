// The ops of one input. They share two kernels, which choose the op as they run: every thread
// takes the same branch, and a kernel for each op would take many times as long to compile.

#include "headers/math/higher_derivatives_kernel.h"
#include "kernels/device/numbers/logistic.cuh"
#include "kernels/device/numbers/raised.cuh"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/derivative.cuh"

namespace nvgpu {
namespace {

using ops::Curve;

// An op's slope, and its next two derivatives with respect to the kept value.
template <class A>
struct Slopes {
  A first, second, third = A(0);
};

// factor * x^exponent, which a factor of 0 makes 0 even at a pole.
template <class A>
__attribute__((noinline)) __device__ A monomial(A factor, A x, A exponent) {
  return factor == A(0) ? factor : factor * raised(x, exponent);
}

// With kThird, the curves that Paddle takes no further than the second derivative are left out.
template <bool kThird, class A>
__device__ Slopes<A> slopes(const Curve& curve, A kept) {
  const A one(1), two(2), p = scalar_as<A>(curve.p), q = scalar_as<A>(curve.q);
  switch (curve.kind) {
    case Curve::kSin:
    case Curve::kCos: {
      const A sine = sin(kept), cosine = cos(kept);
      if (curve.kind == Curve::kSin) return {cosine, -sine, -cosine};
      return {-sine, -cosine, sine};
    }
    case Curve::kSquare: return {kept + kept, two};
    case Curve::kPow: {
      const A falling = p * (p - one);
      return {monomial(p, kept, p - one), monomial(falling, kept, p - two),
              kThird ? monomial(falling * (p - two), kept, p - A(3)) : A(0)};
    }
    case Curve::kTanh: return {one - kept * kept, -two * kept, -two};
    case Curve::kSigmoid: return {kept * (one - kept), one - two * kept, -two};
    default: break;
  }
  if constexpr (!kThird) {
    const A inverse = one / kept;
    switch (curve.kind) {
      case Curve::kLog: return {inverse, -inverse * inverse};
      // The factor that these two take in place of dout holds the slope already.
      case Curve::kSqrt: return {A(0.5) * inverse, -inverse};
      case Curve::kRsqrt: return {A(-0.5) * kept * kept * kept, A(3) * inverse};
      case Curve::kSoftplus: {
        const A z = kept * p, slope = logistic(z);
        if (real_part(z) > real_part(q)) break;
        return {slope, p * slope * logistic(-z)};
      }
      case Curve::kElu: {
        if (real_part(kept) > 0) break;
        const A slope = p * q * exp(kept * q);
        return {slope, slope * q};
      }
      default: break;
    }
  }
  return {one, A(0)};  // the straight parts of softplus and ELU
}

// The gradient of dx = dout * conjugate(slope).
struct DoubleGrad {
  static constexpr int kLanes = 1;
  Curve curve;

  template <class A>
  __device__ void operator()(A& dkept, A& ddout, A kept, A dout, A ddx) const {
    const Slopes<A> s = slopes<false>(curve, kept);
    dkept = dout * conjugate(ddx * s.second);
    ddout = ddx * s.first;
  }
};

struct TripleGrad {
  static constexpr int kLanes = 1;
  Curve curve;

  template <class A>
  __device__ void operator()(A& d_kept, A& d_dout, A& d_ddx, A kept, A dout, A ddx, A d_dkept,
                             A d_ddout) const {
    const Slopes<A> s = slopes<true>(curve, kept);
    d_kept = dout * conjugate(d_dkept * ddx * s.third) + d_ddout * conjugate(ddx * s.second);
    d_dout = d_dkept * ddx * s.second;
    d_ddx = dout * conjugate(d_dkept * s.second) + d_ddout * conjugate(s.first);
  }
};

// Gives the kernels all of their operands in one inexact dtype. Integers go through double.
class Staging {
 public:
  Staging(Context& ctx, const View& kept)
      : dtype(is_floating(kept.dtype) || is_complex(kept.dtype) ? kept.dtype : DType::kFloat64),
        ctx_(ctx),
        shape_(kept.shape) {}

  View input(const OptionalView& view) const {
    return view ? converted(ctx_, *view, dtype) : constant(ctx_, 0, dtype);
  }
  View output(const OptionalView& view) const {
    return view && view->dtype == dtype ? *view : ctx_.scratch(dtype, shape_);
  }
  void deliver(const View& result, const OptionalView& view) const {
    if (view && view->dtype != dtype) copy(ctx_, result, *view);
  }

  const DType dtype;

 private:
  Context& ctx_;
  Dims shape_;
};

}  // namespace

void ops::curve_double_grad(Context& ctx, const Curve& curve, const View& kept, const View& dout,
                            const View& ddx, const OptionalView& dkept, const OptionalView& ddout) {
  const Staging stage(ctx, kept);
  const View results[] = {stage.output(dkept), stage.output(ddout)};
  dispatch<Inexact>(stage.dtype, [&](auto zero) {
    using T = decltype(zero);
    for_each(ctx, DoubleGrad{curve}, write<T>(results[0]), write<T>(results[1]),
             read<T>(stage.input(kept)), read<T>(stage.input(dout)), read<T>(stage.input(ddx)));
  });
  stage.deliver(results[0], dkept);
  stage.deliver(results[1], ddout);
}

void ops::curve_triple_grad(Context& ctx, const Curve& curve, const View& kept,
                            const OptionalView& dout, const OptionalView& ddx,
                            const OptionalView& d_dkept, const OptionalView& d_ddout,
                            const CurveGradients& gradients) {
  const Staging stage(ctx, kept);
  const View results[] = {stage.output(gradients.kept), stage.output(gradients.dout),
                          stage.output(gradients.ddx)};
  dispatch<Inexact>(stage.dtype, [&](auto zero) {
    using T = decltype(zero);
    for_each(ctx, TripleGrad{curve}, write<T>(results[0]), write<T>(results[1]),
             write<T>(results[2]), read<T>(stage.input(kept)), read<T>(stage.input(dout)),
             read<T>(stage.input(ddx)), read<T>(stage.input(d_dkept)),
             read<T>(stage.input(d_ddout)));
  });
  stage.deliver(results[0], gradients.kept);
  stage.deliver(results[1], gradients.dout);
  stage.deliver(results[2], gradients.ddx);
}

}  // namespace nvgpu
