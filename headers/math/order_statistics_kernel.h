#pragma once

// Picking an element by its rank or its frequency.
// Outputs and their gradients have the input's rank, with 1 along reduced axes.

#include "headers/context.h"

namespace nvgpu::ops {

// `k` counts from 1. The gradient of this and of mode is argsort_grad.
void kthvalue(Context& ctx, const View& x, int64_t k, int axis, const View& out,
              const View& indices);

// The smallest of the most frequent values, and where it last occurs.
void mode(Context& ctx, const View& x, int axis, const View& out, const View& indices);

struct MedianForm {
  bool averages;   // the two middle elements of an even count, rather than taking the lower
  bool skips_nan;  // rather than passing it on
};

// `indices` is dense. For each output it has the middle element's position, or both if `averages`,
// in row-major order of the reduced axes; -1 if there is no element.
void median(Context& ctx, const View& x, MedianForm form, const View& out, const View& indices);

// With `shares`, all elements that equal the median share its gradient.
void median_grad(Context& ctx, const View& x, const View& indices, const View& dout, bool shares,
                 const View& dx);

}  // namespace nvgpu::ops
