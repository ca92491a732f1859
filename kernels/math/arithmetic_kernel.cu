#include "headers/math/arithmetic_kernel.h"
#include "headers/math/division_kernel.h"
#include "kernels/device/functors/arithmetic.cuh"
#include "kernels/math/binary_gradient.cuh"

namespace nvgpu {

void ops::add(Context& ctx, const View& x, const View& y, const View& out) {
  if (out.dtype == DType::kFloat32 && x.dtype == out.dtype && is_half(y.dtype)) {
    // How mixed precision accumulates gradients, so worth doing in one pass.
    return dispatch<Halves>(
        y.dtype, [&](auto zero) { map_as<float, float, decltype(zero)>(ctx, Plus{}, out, x, y); });
  }
  map<AllTypes>(ctx, Plus{}, out, converted(ctx, x, out.dtype), converted(ctx, y, out.dtype));
}

void ops::add_n(Context& ctx, const std::vector<View>& terms, const View& out) {
  if (terms.empty()) return fill(ctx, 0, out);
  if (terms.size() == 1) return copy(ctx, terms[0], out);
  if (terms.size() == 2) return add(ctx, terms[0], terms[1], out);
  const View partial = ctx.scratch(compute_dtype(out.dtype), out.shape);
  View total = terms[0];
  for (size_t i = 1; i < terms.size(); ++i) {
    const View& target = i + 1 == terms.size() && !is_half(out.dtype) ? out : partial;
    add(ctx, converted(ctx, total, target.dtype), terms[i], target);
    total = target;
  }
  copy(ctx, total, out);
}

void ops::subtract(Context& ctx, const View& x, const View& y, const View& out) {
  map<Numbers>(ctx, Minus{}, out, x, y);
}

void ops::multiply(Context& ctx, const View& x, const View& y, const View& out) {
  map<AllTypes>(ctx, Times{}, out, x, y);
}

void ops::divide(Context& ctx, const View& x, const View& y, const View& out) {
  const View dividend = converted(ctx, x, out.dtype), divisor = converted(ctx, y, out.dtype);
  if (!is_floating(out.dtype) && !is_complex(out.dtype))
    return trunc_divide(ctx, dividend, divisor, out);
  map<Inexact>(ctx, Divide{}, out, dividend, divisor);
}

void ops::add_grad(Context& ctx, const View& dout, const OptionalView& dx, const OptionalView& dy) {
  const auto pass_on = [&](const View& gradient) { sum_to(ctx, dout, gradient); };
  write_gradients(dout, dx, dy, pass_on, pass_on);
}

void ops::subtract_grad(Context& ctx, const View& dout, const OptionalView& dx,
                        const OptionalView& dy) {
  write_gradients(
      dout, dx, dy, [&](const View& gradient) { sum_to(ctx, dout, gradient); },
      [&](const View& gradient) {
        const bool broadcast = gradient.shape != dout.shape;
        if (broadcast) sum_to(ctx, dout, gradient);
        scale(ctx, broadcast ? gradient : dout, -1, 0, true, gradient);
      });
}

void ops::multiply_grad(Context& ctx, const View& x, const View& y, const View& dout,
                        const OptionalView& dx, const OptionalView& dy) {
  write_gradients(dout, dx, dy, summed<AllTypes>(ctx, MultiplyGrad{}, dout, y),
                  summed<AllTypes>(ctx, MultiplyGrad{}, dout, x));
}

void ops::divide_grad(Context& ctx, const View& y, const View& out, const View& dout,
                      const OptionalView& dx, const OptionalView& dy) {
  write_gradients(dout, dx, dy, summed<AllTypes>(ctx, NumeratorGrad{}, dout, y),
                  summed<AllTypes>(ctx, DenominatorGrad{}, dout, y, out));
}

void ops::scale(Context& ctx, const View& x, const Scalar& scale, const Scalar& bias,
                bool bias_after_scale, const View& out) {
  map<AllTypes>(ctx, Scale{scale, bias, bias_after_scale}, out, x);
}

void ops::div_scale(Context& ctx, const View& x, const Scalar& divisor, const View& out) {
  map<AllTypes>(ctx, DivideBy{divisor}, out, x);
}

}  // namespace nvgpu
