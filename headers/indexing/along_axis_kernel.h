#pragma once

#include <string>

#include "headers/context.h"

namespace nvgpu::ops {

// Off the axis, `index` may be smaller than `x`. `values` may be larger than `index`.

void take_along_axis(Context& ctx, const View& x, const View& index, int axis, const View& out);
void take_along_axis_grad(Context& ctx, const View& index, const View& dout, int axis,
                          const View& dx);

// `reduce` is assign, add, mul (or multiply), mean, amax or amin.
void put_along_axis(Context& ctx, const View& x, const View& index, const View& values, int axis,
                    const std::string& reduce, bool include_self, const View& out);

// `dvalues` has the shape of `index`.
void put_along_axis_grad(Context& ctx, const View& x, const View& index, const View& values,
                         const View& out, const View& dout, int axis, const std::string& reduce,
                         bool include_self, const OptionalView& dx, const OptionalView& dvalues);

}  // namespace nvgpu::ops
