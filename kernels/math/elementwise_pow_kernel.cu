#include "headers/math/elementwise_pow_kernel.h"
#include "kernels/device/functors/elementwise_pow.cuh"
#include "kernels/math/binary_gradient.cuh"

namespace nvgpu {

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
