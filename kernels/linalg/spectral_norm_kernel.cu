#include "headers/linalg/spectral_norm_kernel.h"
#include "headers/math/sum_kernel.h"
#include "headers/math/vector_norm_kernel.h"
#include "kernels/linalg/matrices.h"
#include "kernels/primitives/copy.h"

namespace nvgpu {
namespace {

// A weight as a matrix, with its estimated leading singular vectors and value.
struct Leading {
  Matrices matrix, u, v, value;
};

Matrices as_matrix(Context& ctx, const View& weight, int axis) {
  const Dims shape{weight.shape[axis], weight.shape.with(axis, 1).product()};
  return {ctx, reshaped(ctx, weight.move_axis(axis, 0), shape)};
}

void store_as_weight(const Matrices& matrix, int axis, const View& out) {
  const View target = out.move_axis(axis, 0);
  copy(matrix.context(), matrix.view().reshape(target.shape), target);
}

Leading leading_triple(Context& ctx, const View& weight, const ops::PowerIteration& iteration) {
  const Matrices w = as_matrix(ctx, weight, iteration.axis);
  require(iteration.u.numel() == w.height() && iteration.v.numel() == w.width(), "u of shape ",
          iteration.u.shape, " and v of shape ", iteration.v.shape, " do not fit axis ",
          iteration.axis, " of a weight of shape ", weight.shape);
  const auto unit = [&](const Matrices& x) {
    return over(x, reduce_each_matrix(ops::frobenius_norm, x) + x.number(iteration.epsilon));
  };
  Matrices u(ctx, reshaped(ctx, iteration.u, {w.height(), 1}));
  Matrices v(ctx, reshaped(ctx, iteration.v, {w.width(), 1}));
  for (int step = 0; step < iteration.steps; ++step) {
    v = unit(w.transposed() * u);
    u = unit(w * v);
  }
  return {w, u, v, u.transposed() * (w * v)};
}

}  // namespace

void ops::spectral_norm(Context& ctx, const View& weight, const PowerIteration& iteration,
                        const View& out) {
  const Leading leading = leading_triple(ctx, weight, iteration);
  store_as_weight(over(leading.matrix, leading.value), iteration.axis, out);
}

void ops::spectral_norm_grad(Context& ctx, const View& weight, const PowerIteration& iteration,
                             const View& dout, const View& dweight) {
  const auto [w, u, v, value] = leading_triple(ctx, weight, iteration);
  const Matrices incoming = as_matrix(ctx, dout, iteration.axis);
  const Matrices along = over(reduce_each_matrix(sum, times(incoming, w)), value);
  store_as_weight(over(incoming - times(u, along) * v.transposed(), value), iteration.axis,
                  dweight);
}

}  // namespace nvgpu
