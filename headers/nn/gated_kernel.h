#pragma once

// Activations that make one feature out of several.

#include "headers/context.h"

namespace nvgpu::ops {

// silu(gate) * value.
void swiglu(Context& ctx, const View& gate, const View& value, const View& out);
void swiglu_grad(Context& ctx, const View& gate, const View& value, const View& dout,
                 const OptionalView& dgate, const OptionalView& dvalue);

// The largest of each `groups` neighbours along `axis`. Of equal ones the first takes the gradient.
void maxout(Context& ctx, const View& x, int groups, int axis, const View& out);
void maxout_grad(Context& ctx, const View& x, const View& dout, int groups, int axis,
                 const View& dx);

}  // namespace nvgpu::ops
