#include "headers/math/elementwise_pow_kernel.h"
#include "kernels/math/binary_gradient.cuh"
#include "kernels/math/raised.cuh"
#include "kernels/primitives/numbers/derivative.cuh"

namespace nvgpu {
namespace {

struct Power {
  static constexpr int kLanes = 2;

  template <class A>
  __device__ A operator()(A x, A y) const {
    return raised(x, y);
  }
};

// x^0 and 0^y are constants, although the general formulas give NaN for them.
struct PowerGrad {
  static constexpr int kLanes = 1;
  bool of_base;

  template <class A>
  __device__ A operator()(A dout, A x, A y) const {
    if (of_base ? y == A(0) : x == A(0) && real_part(y) >= 0) return 0;
    return dout * conjugate((of_base ? y : log(x)) * raised(x, of_base ? y - A(1) : y));
  }
};

}  // namespace

void ops::elementwise_pow(Context& ctx, const View& x, const View& y, const View& out) {
  map<Join<Inexact, Indices>>(ctx, Power{}, out, converted(ctx, x, out.dtype),
                              converted(ctx, y, out.dtype));
}

void ops::elementwise_pow_grad(Context& ctx, const View& x, const View& y, const View& dout,
                               const OptionalView& dx, const OptionalView& dy) {
  write_gradients(dout, dx, dy, summed<Inexact>(ctx, PowerGrad{true}, dout, x, y),
                  summed<Inexact>(ctx, PowerGrad{false}, dout, x, y));
}

}  // namespace nvgpu
