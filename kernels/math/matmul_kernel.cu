#include "headers/math/arithmetic_kernel.h"
#include "headers/math/complex_kernel.h"
#include "headers/math/matmul_kernel.h"
#include "kernels/libraries/gemm.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/sum_to.h"

namespace nvgpu {
namespace {

View transposed(const View& view) { return view.transpose(view.rank() - 2, view.rank() - 1); }

View as_matrix(const View& view, bool transpose, int axis_for_a_vector) {
  require(view.rank() > 0, "a 0-d tensor has no matrix product");
  if (view.rank() == 1) return view.unsqueeze(axis_for_a_vector);
  return transpose ? transposed(view) : view;
}
View left_matrix(const View& x, bool transpose) { return as_matrix(x, transpose, 0); }
View right_matrix(const View& y, bool transpose) { return as_matrix(y, transpose, 1); }

Dims batch_of(const View& view) { return view.shape.range(0, view.rank() - 2); }

Dims product_shape(const View& a, const View& b) {
  require(a.shape.back() == b.shape[b.rank() - 2], "cannot multiply ", a.shape, " by ", b.shape);
  return join(broadcast_shapes(batch_of(a), batch_of(b)), {a.shape[a.rank() - 2], b.shape.back()});
}

// gradient = a @ b, summed over the batches along which its input was broadcast.
void product_summed_to(Context& ctx, const View& a, const View& b, const View& gradient) {
  if (gradient.empty()) return;
  if (gradient.dtype != a.dtype) {
    const View whole = ctx.scratch(a.dtype, gradient.shape);
    product_summed_to(ctx, a, b, whole);
    return copy(ctx, whole, gradient);  // a real input keeps the real part
  }
  // The library writes rows, so the gradient of a transposed input is computed as its transpose.
  if (gradient.shape.back() > 1 && gradient.strides.back() != 1 &&
      transposed(gradient).strides.back() == 1) {
    return product_summed_to(ctx, transposed(b), transposed(a), transposed(gradient));
  }
  const Dims shape = product_shape(a, b);
  const int64_t m = shape[shape.size() - 2], n = shape.back();
  if (gradient.numel() == m * n && batch_of(a) == batch_of(b)) {
    // Summing over all batches is one product with a longer inner dimension.
    const int64_t depth = b.numel() / n;
    return gemm(ctx, transposed(reshaped(ctx, transposed(a), {depth, m})),
                reshaped(ctx, b, {depth, n}), gradient.reshape({m, n}));
  }
  const View terms = unreduced(ctx, gradient, shape);
  gemm(ctx, a, b, terms);
  sum_to(ctx, terms, gradient);
}

}  // namespace

Dims ops::matmul_shape(const View& x, const View& y, bool transpose_x, bool transpose_y) {
  Dims shape = product_shape(left_matrix(x, transpose_x), right_matrix(y, transpose_y));
  if (x.rank() == 1) shape.erase(shape.size() - 2);
  if (y.rank() == 1) shape.erase(shape.size() - 1);
  return shape;
}

void ops::matmul(Context& ctx, const View& x, const View& y, bool transpose_x, bool transpose_y,
                 const View& out) {
  const View a = left_matrix(x, transpose_x), b = right_matrix(y, transpose_y);
  gemm(ctx, a, b, out.reshape(product_shape(a, b)));
}

void ops::matmul_grad(Context& ctx, const View& x, const View& y, const View& dout,
                      bool transpose_x, bool transpose_y, const OptionalView& dx,
                      const OptionalView& dy) {
  const View a = left_matrix(x, transpose_x), b = right_matrix(y, transpose_y);
  const View incoming = dout.reshape(product_shape(a, b));
  const auto adjoint = [&](const View& factor) {
    return transposed(converted(ctx, conjugated(ctx, factor), dout.dtype));
  };
  if (dx) product_summed_to(ctx, incoming, adjoint(b), left_matrix(*dx, transpose_x));
  if (dy) product_summed_to(ctx, adjoint(a), incoming, right_matrix(*dy, transpose_y));
}

void ops::matmul_double_grad(Context& ctx, const View& x, const View& y, const View& dout,
                             const OptionalView& ddx, const OptionalView& ddy, bool transpose_x,
                             bool transpose_y, const OptionalView& dx, const OptionalView& dy,
                             const OptionalView& ddout) {
  if (dx && !ddy) fill(ctx, 0, *dx);
  if (dy && !ddx) fill(ctx, 0, *dy);
  matmul_grad(ctx, ddx.value_or(x), ddy.value_or(y), dout, transpose_x, transpose_y,
              ddy ? dx : std::nullopt, ddx ? dy : std::nullopt);
  if (!ddout) return;
  fill(ctx, 0, *ddout);
  const auto add_product = [&](const View& left, const View& right) {
    const View a = left_matrix(left, transpose_x), b = right_matrix(right, transpose_y);
    gemm(ctx, a, b, ddout->reshape(product_shape(a, b)), {std::nullopt, true});
  };
  if (ddx) add_product(*ddx, y);
  if (ddy) add_product(x, *ddy);
}

// matmul_double_grad has two independent parts, and each gradient is the sum of theirs.
void ops::matmul_triple_grad(Context& ctx, const View& x, const View& y, const View& dout,
                             const OptionalView& ddx, const OptionalView& ddy,
                             const DoubleGradOutputs& incoming, bool transpose_x, bool transpose_y,
                             const DoubleGradInputs& gradients) {
  const auto or_zeros = [&](const OptionalView& given, const View& model) {
    return given ? *given : constant(ctx, 0, model.dtype).broadcast_to(model.shape);
  };
  const View left = or_zeros(ddx, x), right = or_zeros(ddy, y);

  // Its dx and dy are the gradients of ddx @ ddy.
  matmul_double_grad(ctx, left, right, dout, incoming.dx, incoming.dy, transpose_x, transpose_y,
                     gradients.ddx, gradients.ddy, gradients.dout);

  // Its ddout is ddx @ y + x @ ddy.
  const View slope = or_zeros(incoming.ddout, dout);
  matmul_grad(ctx, left, right, slope, transpose_x, transpose_y, gradients.x, gradients.y);
  if (!incoming.ddout) return;
  const auto term_of = [&](const OptionalView& total) {
    return total ? OptionalView(ctx.scratch(total->dtype, total->shape)) : std::nullopt;
  };
  const OptionalView ddx_term = term_of(gradients.ddx), ddy_term = term_of(gradients.ddy);
  matmul_grad(ctx, x, y, slope, transpose_x, transpose_y, ddx_term, ddy_term);
  if (ddx_term) add(ctx, *gradients.ddx, *ddx_term, *gradients.ddx);
  if (ddy_term) add(ctx, *gradients.ddy, *ddy_term, *gradients.ddy);
}

void ops::addmm(Context& ctx, const View& input, const View& x, const View& y, double beta,
                double alpha, const View& out) {
  const View terms = input.broadcast_to(out.shape);
  if (beta == 0) return gemm(ctx, x, y, out, {std::nullopt, false, alpha});
  const int64_t columns = out.shape.back();
  if (beta == 1 && input.numel() == columns && input.at_least_1d().shape.back() == columns) {
    return gemm(ctx, x, y, out, {unaliased(ctx, input, out).reshape({columns}), false, alpha});
  }
  const View a = unaliased(ctx, x, out), b = unaliased(ctx, y, out);
  scale(ctx, terms, beta, 0, true, out);
  gemm(ctx, a, b, out, {std::nullopt, true, alpha});
}

View ops::conjugated(Context& ctx, const View& view) {
  if (!is_complex(view.dtype)) return view;
  const View result = ctx.scratch(view.dtype, view.shape);
  conj(ctx, view, result);
  return result;
}

void ops::linear(Context& ctx, const View& x, const View& weight, const View& bias,
                 bool transpose_weight, const View& out) {
  const View a = left_matrix(x, false), b = right_matrix(weight, transpose_weight);
  require(bias.dtype == x.dtype, "the bias is ", bias.dtype, " and the input is ", x.dtype);
  gemm(ctx, a, b, out.reshape(product_shape(a, b)),
       {reshaped(ctx, bias, {bias.numel()}).broadcast_to({b.shape.back()})});
}

}  // namespace nvgpu
