#pragma once

#include "headers/vision/nms_kernel.h"

namespace nvgpu {

// `shapes` is [list, shape, coordinates], best first. `kept` is dense, and starts as true for the
// shapes that take part.
void suppress(Context& ctx, const View& shapes, const Suppression& how, const View& kept);

}  // namespace nvgpu
