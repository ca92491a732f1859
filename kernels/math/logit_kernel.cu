#include "headers/math/logit_kernel.h"
#include "kernels/device/functors/logit.cuh"
#include "kernels/primitives/map.cuh"

namespace nvgpu {

void ops::logit(Context& ctx, const View& x, double eps, const View& out) {
  dispatch<Floats>(out.dtype, [&](auto zero) {
    using T = decltype(zero);
    // Without eps any bounds outside [0, 1] will do. Near ones keep fast_divide in its range.
    const Compute<T> low = eps > 0 ? eps : -1;
    map_as<T, T>(ctx, Logit<T>{low, 1 - low}, out, x);
  });
}

void ops::logit_grad(Context& ctx, const View& x, const View& dout, double eps, const View& dx) {
  map<Floats>(ctx, LogitGrad{eps}, dx, x, dout);
}

}  // namespace nvgpu
