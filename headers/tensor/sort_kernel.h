#pragma once

#include "headers/context.h"

namespace nvgpu::ops {

void argsort(Context& ctx, const View& x, int axis, bool descending, const View& out,
             const View& indices);

// k is the outputs' size along the axis.
void topk(Context& ctx, const View& x, int axis, bool largest, const View& out,
          const View& indices);

// The gradient of every op that picks distinct elements of each row.
void argsort_grad(Context& ctx, const View& indices, const View& dout, int axis, const View& dx);

// The share of the rows of `indices` that hold their label.
void accuracy(Context& ctx, const View& indices, const View& label, const View& share,
              const View& correct, const View& total);

}  // namespace nvgpu::ops
