#pragma once

// Second and third derivatives of elementwise ops. A double gradient is the gradient of an op's
// gradient, and a triple one is the gradient of that. `ddx` is what flows back into `dx`, and
// `d_name` is the gradient of `name`. An input that is left out counts as zero.

#include "headers/context.h"

namespace nvgpu::ops {

// An op of one input whose gradient is dout * slope(kept), where `kept` is x or out.
struct Curve {
  enum Kind {
    // These keep x.
    kSin,
    kCos,
    kLog,
    kSquare,
    kPow,       // to the power p
    kSoftplus,  // p is beta, and q the threshold
    kElu,       // p * expm1(q * x) left of zero
    // These keep out.
    kTanh,
    kSigmoid,
    // These keep out, and take the first gradient's result in place of `dout`.
    kSqrt,
    kRsqrt,
  };
  Kind kind;
  Scalar p = 0, q = 0;
};

void curve_double_grad(Context& ctx, const Curve& curve, const View& kept, const View& dout,
                       const View& ddx, const OptionalView& dkept, const OptionalView& ddout);

struct CurveGradients {
  OptionalView kept, dout, ddx;
};
// For sin, cos, powers, tanh and sigmoid, which are all that Paddle asks this of.
void curve_triple_grad(Context& ctx, const Curve& curve, const View& kept, const OptionalView& dout,
                       const OptionalView& ddx, const OptionalView& d_dkept,
                       const OptionalView& d_ddout, const CurveGradients& gradients);

// For complex `x`, `ddout` is real.
void abs_double_grad(Context& ctx, const View& x, const View& ddx, const View& ddout);

// One tensor for each input of an op of two. Gradients are summed back to their input's shape.
struct Both {
  OptionalView x, y;
};

void add_double_grad(Context& ctx, const Both& dd, const View& ddout);
void subtract_double_grad(Context& ctx, const Both& dd, const View& ddout);

void multiply_double_grad(Context& ctx, const View& x, const View& y, const View& dout,
                          const Both& dd, const Both& d, const OptionalView& ddout);

struct ProductGradients {
  Both inputs;
  OptionalView dout;
  Both dd;
};
void multiply_triple_grad(Context& ctx, const View& x, const View& y, const View& dout,
                          const Both& dd, const Both& d_d, const OptionalView& d_ddout,
                          const ProductGradients& gradients);

// The first gradient is a function of `y` and `out`, so `d_out` stands in for that of x.
void divide_double_grad(Context& ctx, const View& y, const View& out, const View& dout,
                        const Both& dd, const OptionalView& dy, const OptionalView& d_out,
                        const OptionalView& ddout);

}  // namespace nvgpu::ops
