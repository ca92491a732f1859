#pragma once

// Indexing one axis with a tensor that has an index for each element of the result.

#include <string>
#include <vector>

#include "headers/context.h"

namespace nvgpu::ops {

// Off the axis, `index` may be smaller than `x`. `values` may be larger than `index`.

void take_along_axis(Context& ctx, const View& x, const View& index, int axis, const View& out);
void take_along_axis_grad(Context& ctx, const View& index, const View& dout, int axis,
                          const View& dx);

// `reduce` is assign, add, mul (or multiply), mean, amax or amin.
void put_along_axis(Context& ctx, const View& x, const View& index, const View& values, int axis,
                    const std::string& reduce, bool include_self, const View& out);

// `dvalues` has the shape of `values`.
void put_along_axis_grad(Context& ctx, const View& x, const View& index, const View& values,
                         const View& out, const View& dout, int axis, const std::string& reduce,
                         bool include_self, const OptionalView& dx, const OptionalView& dvalues);

// out[i, j] = x[i, index[i, j]]
void index_sample(Context& ctx, const View& x, const View& index, const View& out);
void index_sample_grad(Context& ctx, const View& index, const View& dout, const View& dx);

// out[i] = inputs[ids[i]][i]
void multiplex(Context& ctx, const std::vector<View>& inputs, const View& ids, const View& out);
void multiplex_grad(Context& ctx, const View& ids, const View& dout,
                    const std::vector<OptionalView>& dinputs);

}  // namespace nvgpu::ops
