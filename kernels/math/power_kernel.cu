#include "headers/math/power_kernel.h"
#include "kernels/device/functors/power.cuh"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/derivative.cuh"

namespace nvgpu {
namespace {

using Raisable = Join<Inexact, Indices>;

bool equals(const Scalar& scalar, double value) { return scalar.real == value && scalar.imag == 0; }

}  // namespace

void ops::square(Context& ctx, const View& x, const View& out) {
  map<Raisable>(ctx, Square{}, out, x);
}

void ops::square_grad(Context& ctx, const View& x, const View& dout, const View& dx) {
  map_gradient<Raisable>(ctx, Square{}, dx, x, dout);
}

void ops::sqrt(Context& ctx, const View& x, const View& out) { map<Inexact>(ctx, Sqrt{}, out, x); }

void ops::sqrt_grad(Context& ctx, const View& out, const View& dout, const View& dx) {
  map_gradient<Inexact>(ctx, Sqrt{}, dx, out, dout);
}

void ops::rsqrt(Context& ctx, const View& x, const View& out) { map<Floats>(ctx, Rsqrt{}, out, x); }

void ops::rsqrt_grad(Context& ctx, const View& out, const View& dout, const View& dx) {
  map_gradient<Floats>(ctx, Rsqrt{}, dx, out, dout);
}

void ops::reciprocal(Context& ctx, const View& x, const View& out) {
  map<Inexact>(ctx, Reciprocal{}, out, x);
}

void ops::reciprocal_grad(Context& ctx, const View& out, const View& dout, const View& dx) {
  map_gradient<Inexact>(ctx, Reciprocal{}, dx, out, dout);
}

void ops::pow(Context& ctx, const View& x, const Scalar& exponent, const View& out) {
  if (equals(exponent, 2)) return square(ctx, x, out);
  if (is_floating(x.dtype)) {
    // The general function is too long to keep up with memory.
    if (equals(exponent, 3)) return map<Floats>(ctx, Cube{}, out, x);
    if (equals(exponent, 0.5)) return map<Floats>(ctx, HalfPower{false}, out, x);
    if (equals(exponent, -0.5)) return map<Floats>(ctx, HalfPower{true}, out, x);
    if (equals(exponent, -1)) return reciprocal(ctx, x, out);
    if (exponent.real != std::trunc(exponent.real)) {
      return map<Floats>(ctx, FractionalPower{exponent}, out, x);
    }
  }
  map<Raisable>(ctx, Pow{exponent}, out, x);
}

void ops::pow_grad(Context& ctx, const View& x, const View& dout, const Scalar& exponent,
                   const View& dx) {
  if (equals(exponent, 0)) return fill(ctx, 0, dx);
  if (equals(exponent, 2)) return square_grad(ctx, x, dout, dx);
  if (equals(exponent, 3) && is_floating(x.dtype)) {
    return map_gradient<Floats>(ctx, Cube{}, dx, x, dout);
  }
  map_gradient<Raisable>(ctx, Pow{exponent}, dx, x, dout);
}

}  // namespace nvgpu
