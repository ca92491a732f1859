#include "headers/math/clip_kernel.h"
#include "kernels/device/functors/clip.cuh"
#include "kernels/primitives/map.cuh"

namespace nvgpu {
namespace {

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
