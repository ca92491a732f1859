#pragma once

#include "headers/context.h"

namespace nvgpu::ops {

void cumsum(Context& ctx, const View& x, int axis, bool exclusive, bool reverse, const View& out);
void cumsum_grad(Context& ctx, const View& dout, int axis, bool exclusive, bool reverse,
                 const View& dx);

void cumprod(Context& ctx, const View& x, int axis, bool exclusive, bool reverse, const View& out);
void cumprod_grad(Context& ctx, const View& x, const View& dout, int axis, bool exclusive,
                  bool reverse, const View& dx);

void logcumsumexp(Context& ctx, const View& x, int axis, bool exclusive, bool reverse,
                  const View& out);
void logcumsumexp_grad(Context& ctx, const View& x, const View& dout, int axis, bool exclusive,
                       bool reverse, const View& dx);

// Of equal extremes, and of NaNs, `indices` names the latest.
void cummax(Context& ctx, const View& x, int axis, const View& out, const View& indices);
void cummin(Context& ctx, const View& x, int axis, const View& out, const View& indices);
// Also the gradient of cummin.
void cummax_grad(Context& ctx, const View& indices, const View& dout, int axis, const View& dx);

}  // namespace nvgpu::ops
