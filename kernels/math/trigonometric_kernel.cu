#include "headers/math/trigonometric_kernel.h"
#include "kernels/device/functors/trigonometric.cuh"
#include "kernels/primitives/derivative.cuh"

namespace nvgpu {

void ops::sin(Context& ctx, const View& x, const View& out) { map<Inexact>(ctx, Sin{}, out, x); }

void ops::sin_grad(Context& ctx, const View& x, const View& dout, const View& dx) {
  map_gradient<Inexact>(ctx, Sin{}, dx, x, dout);
}

void ops::cos(Context& ctx, const View& x, const View& out) { map<Inexact>(ctx, Cos{}, out, x); }

void ops::cos_grad(Context& ctx, const View& x, const View& dout, const View& dx) {
  map_gradient<Inexact>(ctx, Cos{}, dx, x, dout);
}

void ops::tan(Context& ctx, const View& x, const View& out) { map<Inexact>(ctx, Tan{}, out, x); }

void ops::tan_grad(Context& ctx, const View& x, const View& dout, const View& dx) {
  map_gradient<Inexact>(ctx, Tan{}, dx, x, dout);
}

void ops::asin(Context& ctx, const View& x, const View& out) { map<Inexact>(ctx, Asin{}, out, x); }

void ops::asin_grad(Context& ctx, const View& x, const View& dout, const View& dx) {
  map_gradient<Inexact>(ctx, Asin{}, dx, x, dout);
}

void ops::acos(Context& ctx, const View& x, const View& out) { map<Inexact>(ctx, Acos{}, out, x); }

void ops::acos_grad(Context& ctx, const View& x, const View& dout, const View& dx) {
  map_gradient<Inexact>(ctx, Acos{}, dx, x, dout);
}

void ops::atan(Context& ctx, const View& x, const View& out) { map<Inexact>(ctx, Atan{}, out, x); }

void ops::atan_grad(Context& ctx, const View& x, const View& dout, const View& dx) {
  map_gradient<Inexact>(ctx, Atan{}, dx, x, dout);
}

void ops::sinh(Context& ctx, const View& x, const View& out) { map<Inexact>(ctx, Sinh{}, out, x); }

void ops::sinh_grad(Context& ctx, const View& x, const View& dout, const View& dx) {
  map_gradient<Inexact>(ctx, Sinh{}, dx, x, dout);
}

void ops::cosh(Context& ctx, const View& x, const View& out) { map<Inexact>(ctx, Cosh{}, out, x); }

void ops::cosh_grad(Context& ctx, const View& x, const View& dout, const View& dx) {
  map_gradient<Inexact>(ctx, Cosh{}, dx, x, dout);
}

void ops::tanh(Context& ctx, const View& x, const View& out) { map<Inexact>(ctx, Tanh{}, out, x); }

void ops::tanh_grad(Context& ctx, const View& out, const View& dout, const View& dx) {
  map_gradient<Inexact>(ctx, Tanh{}, dx, out, dout);
}

void ops::asinh(Context& ctx, const View& x, const View& out) {
  map<Inexact>(ctx, Asinh{}, out, x);
}

void ops::asinh_grad(Context& ctx, const View& x, const View& dout, const View& dx) {
  map_gradient<Inexact>(ctx, Asinh{}, dx, x, dout);
}

void ops::acosh(Context& ctx, const View& x, const View& out) {
  map<Inexact>(ctx, Acosh{}, out, x);
}

void ops::acosh_grad(Context& ctx, const View& x, const View& dout, const View& dx) {
  map_gradient<Inexact>(ctx, Acosh{}, dx, x, dout);
}

void ops::atanh(Context& ctx, const View& x, const View& out) {
  map<Inexact>(ctx, Atanh{}, out, x);
}

void ops::atanh_grad(Context& ctx, const View& x, const View& dout, const View& dx) {
  map_gradient<Inexact>(ctx, Atanh{}, dx, x, dout);
}

}  // namespace nvgpu
