#pragma once

// Gradients of elementwise ops whose inputs were broadcast.

#include "kernels/primitives/copy.h"
#include "kernels/primitives/map.cuh"
#include "kernels/primitives/sum_to.h"

namespace nvgpu {

// gradient = op(dout, inputs...), summed over the axes along which its input was broadcast.
template <class Set, class Op, class... Views>
void map_and_sum_to(Context& ctx, const Op& op, const View& gradient, const View& dout,
                    const Views&... inputs) {
  const View terms = unreduced(ctx, gradient, dout.shape);
  map<Set>(ctx, op, terms, dout, inputs...);
  sum_to(ctx, terms, gradient);
}

// Calls write_dx(dx) and write_dy(dy) for those that are wanted. Paddle may give either one the
// memory of `dout`, so that one goes last.
template <class WriteDx, class WriteDy>
void write_gradients(const View& dout, const OptionalView& dx, const OptionalView& dy,
                     WriteDx write_dx, WriteDy write_dy) {
  const bool dx_last = dx && may_overlap(*dx, dout);
  if (dx && !dx_last) write_dx(*dx);
  if (dy) write_dy(*dy);
  if (dx_last) write_dx(*dx);
}

}  // namespace nvgpu
