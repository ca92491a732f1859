#include "headers/math/lerp_kernel.h"
#include "kernels/device/functors/lerp.cuh"
#include "kernels/math/binary_gradient.cuh"

namespace nvgpu {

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
