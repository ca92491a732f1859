#include "headers/math/special_kernel.h"
#include "kernels/device/functors/special.cuh"
#include "kernels/primitives/derivative.cuh"

namespace nvgpu {

void ops::erf(Context& ctx, const View& x, const View& out) { map<Floats>(ctx, Erf{}, out, x); }

void ops::erf_grad(Context& ctx, const View& x, const View& dout, const View& dx) {
  map_gradient<Floats>(ctx, Erf{}, dx, x, dout);
}

void ops::erfinv(Context& ctx, const View& x, const View& out) {
  map<Floats>(ctx, Erfinv{}, out, x);
}

void ops::erfinv_grad(Context& ctx, const View& out, const View& dout, const View& dx) {
  map_gradient<Floats>(ctx, Erfinv{}, dx, out, dout);
}

void ops::lgamma(Context& ctx, const View& x, const View& out) {
  map<Floats>(ctx, Lgamma{}, out, x);
}

void ops::lgamma_grad(Context& ctx, const View& x, const View& dout, const View& dx) {
  map_gradient<Floats>(ctx, Lgamma{}, dx, x, dout);
}

void ops::polygamma(Context& ctx, const View& x, int64_t n, const View& out) {
  require(n >= 0, "n must not be negative, but is ", n);
  if (n == 0) return map<Floats>(ctx, Digamma{}, out, x);
  map<Floats>(ctx, Polygamma(n), out, x);
}

void ops::polygamma_grad(Context& ctx, const View& x, const View& dout, int64_t n, const View& dx) {
  map<Floats>(ctx, PolygammaGrad{Polygamma(n + 1)}, dx, x, dout);
}

void ops::bessel_i(Context& ctx, const View& x, int order, bool scaled, const View& out) {
  if (order == 0) return map<Floats>(ctx, BesselI<0>{scaled}, out, x);
  map<Floats>(ctx, BesselI<1>{scaled}, out, x);
}

void ops::bessel_i_grad(Context& ctx, const View& x, const View& dout, int order, bool scaled,
                        const View& dx) {
  if (order == 0) return map_gradient<Floats>(ctx, BesselI<0>{scaled}, dx, x, dout);
  map_gradient<Floats>(ctx, BesselI<1>{scaled}, dx, x, dout);
}

}  // namespace nvgpu
