// The higher derivatives that are made of first-order kernels. Paddle may give `ddout` the memory
// of `ddx`, so none reads that after writing it.

#include <vector>

#include "headers/math/arithmetic_kernel.h"
#include "headers/math/higher_derivatives_kernel.h"
#include "headers/math/sign_kernel.h"
#include "kernels/primitives/copy.h"

namespace nvgpu {
namespace {

struct Term {
  OptionalView a, b;
};

using Product = void (*)(Context&, const View& a, const View& b, const View& out);

// a * conjugate(b), summed over the axes along which `out` broadcasts to `a`.
void adjoint_product(Context& ctx, const View& a, const View& b, const View& out) {
  ops::multiply_grad(ctx, b, b, a, out, std::nullopt);
}

// Sums the terms that have both of their factors.
void sum_products(Context& ctx, Product product, std::initializer_list<Term> terms,
                  const OptionalView& out) {
  if (!out) return;
  std::vector<Term> whole;
  for (const Term& term : terms) {
    if (term.a && term.b) whole.push_back(term);
  }
  if (whole.size() == 1) return product(ctx, *whole[0].a, *whole[0].b, *out);
  std::vector<View> products;
  for (const Term& term : whole) {
    products.push_back(ctx.scratch(out->dtype, out->shape));
    product(ctx, *term.a, *term.b, products.back());
  }
  ops::add_n(ctx, products, *out);
}

// The gradient of the denominator of `quotient`.
void denominator_grad(Context& ctx, const View& y, const View& quotient, const View& dout,
                      const View& dy) {
  ops::divide_grad(ctx, y, quotient, dout, std::nullopt, dy);
}

}  // namespace

void ops::abs_double_grad(Context& ctx, const View& x, const View& ddx, const View& ddout) {
  if (!is_complex(x.dtype)) return abs_grad(ctx, x, ddx, ddout);
  const View direction = ctx.scratch(x.dtype, x.shape);
  sign(ctx, x, direction);
  adjoint_product(ctx, ddx, direction, direction);
  copy(ctx, direction.real(), ddout);
}

void ops::add_double_grad(Context& ctx, const Both& dd, const View& ddout) {
  if (dd.x && dd.y) return add(ctx, *dd.x, *dd.y, ddout);
  if (dd.x || dd.y) return copy(ctx, dd.x ? *dd.x : *dd.y, ddout);
  fill(ctx, 0, ddout);
}

void ops::subtract_double_grad(Context& ctx, const Both& dd, const View& ddout) {
  if (!dd.y) return add_double_grad(ctx, dd, ddout);
  if (!dd.x) return scale(ctx, *dd.y, -1, 0, true, ddout);
  subtract(ctx, *dd.x, *dd.y, ddout);
}

void ops::multiply_double_grad(Context& ctx, const View& x, const View& y, const View& dout,
                               const Both& dd, const Both& d, const OptionalView& ddout) {
  sum_products(ctx, adjoint_product, {{dout, dd.y}}, d.x);
  sum_products(ctx, adjoint_product, {{dout, dd.x}}, d.y);
  sum_products(ctx, multiply, {{dd.x, y}, {dd.y, x}}, ddout);
}

void ops::multiply_triple_grad(Context& ctx, const View& x, const View& y, const View& dout,
                               const Both& dd, const Both& d_d, const OptionalView& d_ddout,
                               const ProductGradients& gradients) {
  sum_products(ctx, adjoint_product, {{d_ddout, dd.y}}, gradients.inputs.x);
  sum_products(ctx, adjoint_product, {{d_ddout, dd.x}}, gradients.inputs.y);
  sum_products(ctx, multiply, {{d_d.x, dd.y}, {d_d.y, dd.x}}, gradients.dout);
  sum_products(ctx, adjoint_product, {{dout, d_d.y}, {d_ddout, y}}, gradients.dd.x);
  sum_products(ctx, adjoint_product, {{dout, d_d.x}, {d_ddout, x}}, gradients.dd.y);
}

void ops::divide_double_grad(Context& ctx, const View& y, const View& out, const View& dout,
                             const Both& dd, const OptionalView& dy, const OptionalView& d_out,
                             const OptionalView& ddout) {
  if (d_out && dd.y) denominator_grad(ctx, y, *dd.y, dout, *d_out);
  if (d_out && !dd.y) fill(ctx, 0, *d_out);
  if (!dy && !ddout) return;

  // ddout = (ddx - out * ddy) / y
  const View numerator = ctx.scratch(out.dtype, out.shape), quotient = ddout.value_or(numerator);
  if (dd.y) multiply(ctx, out, *dd.y, numerator);
  subtract_double_grad(ctx, {dd.x, dd.y ? OptionalView(numerator) : std::nullopt}, numerator);
  divide(ctx, numerator, y, quotient);
  if (dy) denominator_grad(ctx, y, quotient, dout, *dy);
}

}  // namespace nvgpu
