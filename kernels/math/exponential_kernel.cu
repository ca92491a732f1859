#include "headers/math/arithmetic_kernel.h"
#include "headers/math/exponential_kernel.h"
#include "kernels/device/functors/exponential.cuh"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/derivative.cuh"

namespace nvgpu {
namespace {

template <class Set, class Op>
void apply(Context& ctx, const Op& op, const View& x, const View& out) {
  map<Set>(ctx, op, out, converted(ctx, x, out.dtype));
}

// Real logarithms have functions of their own, which are exact at powers of the base.
template <class Op>
void log_to_base(Context& ctx, const Op& op, double log_of_e, const View& x, const View& out) {
  if (!is_complex(x.dtype)) return apply<Floats>(ctx, op, x, out);
  ops::log(ctx, x, out);
  for (const View& part : {out.real(), out.imag()}) ops::scale(ctx, part, log_of_e, 0, true, part);
}

}  // namespace

void ops::exp(Context& ctx, const View& x, const View& out) { apply<Inexact>(ctx, Exp{}, x, out); }

void ops::exp_grad(Context& ctx, const View& out, const View& dout, const View& dx) {
  multiply_grad(ctx, out, out, dout, dx, std::nullopt);
}

void ops::expm1(Context& ctx, const View& x, const View& out) {
  apply<Inexact>(ctx, Expm1{}, x, out);
}

void ops::expm1_grad(Context& ctx, const View& out, const View& dout, const View& dx) {
  map_gradient<Inexact>(ctx, Expm1{}, dx, out, dout);
}

void ops::log(Context& ctx, const View& x, const View& out) { apply<Inexact>(ctx, Log{}, x, out); }

void ops::log_grad(Context& ctx, const View& x, const View& dout, const View& dx) {
  map<Inexact>(ctx, LogGrad{1, 0}, dx, x, dout);
}

void ops::log2(Context& ctx, const View& x, const View& out) {
  log_to_base(ctx, Log2{}, M_LOG2E, x, out);
}

void ops::log2_grad(Context& ctx, const View& x, const View& dout, const View& dx) {
  map<Inexact>(ctx, LogGrad{M_LOG2E, 0}, dx, x, dout);
}

void ops::log10(Context& ctx, const View& x, const View& out) {
  log_to_base(ctx, Log10{}, M_LOG10E, x, out);
}

void ops::log10_grad(Context& ctx, const View& x, const View& dout, const View& dx) {
  map<Inexact>(ctx, LogGrad{M_LOG10E, 0}, dx, x, dout);
}

void ops::log1p(Context& ctx, const View& x, const View& out) {
  apply<Inexact>(ctx, Log1p{}, x, out);
}

void ops::log1p_grad(Context& ctx, const View& x, const View& dout, const View& dx) {
  map<Inexact>(ctx, LogGrad{1, 1}, dx, x, dout);
}

}  // namespace nvgpu
