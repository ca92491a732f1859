#include "headers/math/arithmetic_kernel.h"
#include "headers/quantized/activations.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/map.cuh"

namespace nvgpu {
namespace {

struct ToGrid {
  float factor, largest, least;
  bool rounds, rounds_away;

  __device__ float operator()(float x) const {
    const float scaled = factor * x;
    return fminf(fmaxf(!rounds       ? scaled
                       : rounds_away ? roundf(scaled)
                                     : rintf(scaled),
                       least),
                 largest);
  }
};

}  // namespace

void ops::dequantize_sums(Context& ctx, const View& x, const View& scales, const View& out) {
  const View values = converted(ctx, x, DType::kFloat32);
  multiply(ctx, values, converted(ctx, scales, values.dtype), values);
  copy(ctx, values, out);
}

void ops::quantize_activations(Context& ctx, const View& x, const ActivationQuantization& how,
                               const View& out) {
  const View values = ctx.scratch(DType::kFloat32, x.shape);
  const auto row = [&](const View& vector) {
    return converted(ctx, vector.flatten(), values.dtype);
  };
  copy(ctx, x, values);
  if (how.shift) add(ctx, values, row(*how.shift), values);
  if (how.smooth) multiply(ctx, values, row(*how.smooth), values);
  if (how.scale > 0) {
    map_as<float, float>(ctx,
                         ToGrid{how.largest * how.scale, how.largest, how.least,
                                out.dtype == DType::kInt8, how.rounds_away},
                         values, values);
  }
  copy(ctx, values, out);
}

}  // namespace nvgpu
