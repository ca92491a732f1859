#pragma once

// Activations with one scale that was found beforehand. Vectors have an entry for each column.

#include "headers/context.h"

namespace nvgpu {

// (x + shift) * smooth. If `scale` is positive that is multiplied by it and by `largest`, and
// clipped.
struct ActivationQuantization {
  float scale;
  // Otherwise halves go to the even neighbour.
  bool rounds_away;
  float largest, least;
  OptionalView shift = std::nullopt, smooth = std::nullopt;
};

namespace ops {

void dequantize_sums(Context& ctx, const View& x, const View& scales, const View& out);
void quantize_activations(Context& ctx, const View& x, const ActivationQuantization& how,
                          const View& out);

}  // namespace ops
}  // namespace nvgpu
