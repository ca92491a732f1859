#include "headers/math/clip_kernel.h"
#include "kernels/primitives/map.cuh"

namespace nvgpu {
namespace {

// Bounds may lie outside the range of int32.
template <class A>
using Bound = std::conditional_t<std::is_integral_v<A>, int64_t, A>;

struct Clip {
  Scalar low, high;

  template <class A>
  __device__ A operator()(A x) const {
    return minimum(maximum<Bound<A>>(x, scalar_as<Bound<A>>(low)), scalar_as<Bound<A>>(high));
  }
};

struct ClipGrad {
  Scalar low, high;

  template <class A>
  __device__ A operator()(A x, A dout) const {
    return x >= scalar_as<Bound<A>>(low) && x <= scalar_as<Bound<A>>(high) ? dout : 0;
  }
};

using Clippable = Join<Floats, Indices>;

}  // namespace

void ops::clip(Context& ctx, const View& x, const Scalar& low, const Scalar& high,
               const View& out) {
  map<Clippable>(ctx, Clip{low, high}, out, x);
}

void ops::clip_grad(Context& ctx, const View& x, const View& dout, const Scalar& low,
                    const Scalar& high, const View& dx) {
  map<Clippable>(ctx, ClipGrad{low, high}, dx, x, dout);
}

}  // namespace nvgpu
