#include "headers/linalg/cross_kernel.h"
#include "kernels/device/numbers/rounded_product.cuh"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/map.cuh"

namespace nvgpu {
namespace {

enum class Conjugate { kNeither, kFirst, kSecond };

// One component of a cross product, from the other two of each factor.
struct Component {
  static constexpr int kLanes = 1;  // components are rarely contiguous, so packs would go unused
  Conjugate which;

  template <class A>
  __device__ A operator()(A a1, A a2, A b1, A b2) const {
    if (which == Conjugate::kFirst) a1 = conjugate(a1), a2 = conjugate(a2);
    if (which == Conjugate::kSecond) b1 = conjugate(b1), b2 = conjugate(b2);
    return rounded_product(a1, b2) - rounded_product(a2, b1);  // exactly 0 for equal vectors
  }
};

void cross_product(Context& ctx, const View& a, const View& b, Conjugate which, int axis,
                   const View& out) {
  for (int i = 0; i < 3; ++i) {
    const int j = (i + 1) % 3, k = (i + 2) % 3;
    map<Join<Inexact, Indices>>(ctx, Component{which}, out.select(axis, i), a.select(axis, j),
                                a.select(axis, k), b.select(axis, j), b.select(axis, k));
  }
}

}  // namespace

void ops::cross(Context& ctx, const View& x, const View& y, int axis, const View& out) {
  cross_product(ctx, x, y, Conjugate::kNeither, axis, out);
}

void ops::cross_grad(Context& ctx, const View& x, const View& y, const View& out_grad, int axis,
                     const OptionalView& x_grad, const OptionalView& y_grad) {
  View dout = out_grad;  // either gradient may have been given its memory
  if (x_grad) dout = unaliased(ctx, dout, *x_grad);
  if (y_grad) dout = unaliased(ctx, dout, *y_grad);
  if (x_grad) cross_product(ctx, y, dout, Conjugate::kFirst, axis, *x_grad);
  if (y_grad) cross_product(ctx, dout, x, Conjugate::kSecond, axis, *y_grad);
}

}  // namespace nvgpu
