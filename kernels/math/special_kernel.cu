#include "headers/math/special_kernel.h"
#include "kernels/primitives/derivative.cuh"

namespace nvgpu {
namespace {

struct Erf {
  template <class A>
  __device__ A operator()(A x) const {
    return erf(x);
  }
  template <class A>
  __device__ A slope(A x) const {
    return A(M_2_SQRTPI) * exp(-x * x);
  }
};

}  // namespace

void ops::erf(Context& ctx, const View& x, const View& out) { map<Floats>(ctx, Erf{}, out, x); }

void ops::erf_grad(Context& ctx, const View& x, const View& dout, const View& dx) {
  map_gradient<Floats>(ctx, Erf{}, dx, x, dout);
}

}  // namespace nvgpu
