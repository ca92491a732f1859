#include "headers/math/lerp_kernel.h"
#include "kernels/math/binary_gradient.cuh"

namespace nvgpu {
namespace {

struct Lerp {
  template <class A>
  __device__ A operator()(A x, A y, A weight) const {
    const A from_x = x + weight * (y - x);
    // From the nearer end, unless the way there is infinite: then the sum would be NaN.
    return weight > A(0.5) && isfinite(from_x) ? y - (1 - weight) * (y - x) : from_x;
  }
};

struct LerpGrad {
  bool of_x;

  template <class A>
  __device__ A operator()(A dout, A weight) const {
    return dout * (of_x ? 1 - weight : weight);
  }
};

}  // namespace

void ops::lerp(Context& ctx, const View& x, const View& y, const View& weight, const View& out) {
  map<Floats>(ctx, Lerp{}, out, x, y, converted(ctx, weight, out.dtype));
}

void ops::lerp_grad(Context& ctx, const View& weight, const View& dout, const OptionalView& dx,
                    const OptionalView& dy) {
  const View share = converted(ctx, weight, dout.dtype);
  write_gradients(dout, dx, dy, summed(ctx, LerpGrad{true}, dout, share),
                  summed(ctx, LerpGrad{false}, dout, share));
}

}  // namespace nvgpu
