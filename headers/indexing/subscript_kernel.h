#pragma once

// The kernels behind x[...] and x[...] = values. Reading plain slices needs none: they are views.

#include "headers/indexing/selection_kernel.h"
#include "headers/tensor/slices.h"

namespace nvgpu {

// A subscript with tensors in it. Paddle has already turned the rest of it into a window on the
// tensor's memory, whose axes `selection` then indexes.
struct Subscript {
  Dims tensor_strides;  // the layout that the window assumes
  int64_t offset;
  Dims shape, strides;
  Selection selection;
  OptionalView mask{};  // in place of `selection` when one number is assigned through a mask
};

namespace ops {

// `out` may be `x`, and `dx` may be `dout`.
void set_value(Context& ctx, const View& x, const Slices& slices, const View& values,
               const View& out);
void set_value(Context& ctx, const View& x, const Slices& slices, const Scalar& value,
               const View& out);
void set_value_grad(Context& ctx, const View& dout, const Slices& slices, const OptionalView& dx,
                    const OptionalView& dvalues);

void get_item(Context& ctx, const View& x, const Subscript& subscript, const View& out);
void get_item_grad(Context& ctx, const View& dout, const Subscript& subscript, const View& dx);
void set_item(Context& ctx, const View& x, const Subscript& subscript, const View& values,
              const View& out);
void set_item(Context& ctx, const View& x, const Subscript& subscript, const Scalar& value,
              const View& out);
void set_item_grad(Context& ctx, const View& dout, const Subscript& subscript,
                   const OptionalView& dx, const OptionalView& dvalues);

}  // namespace ops
}  // namespace nvgpu
