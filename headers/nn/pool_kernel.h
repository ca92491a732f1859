#pragma once

// Pooling in two or three dimensions, of tensors indexed [batch, channel, positions...].
// An `index` names a position within its own channel, in row-major order.

#include "headers/context.h"

namespace nvgpu {

// Where the windows lie. The output's shape says how many there are.
struct PoolWindows {
  enum Kind {
    kSliding,
    kAdaptive,    // as even as they can be, and covering the input
    kFractional,  // as in Graham, "Fractional max-pooling" (2014)
  };
  Kind kind = kAdaptive;
  // For fractional windows a size of 0 means that each ends where the next begins.
  Dims sizes = {};
  Dims strides = {};
  Dims padding = {};
  // Whether an average divides by the padded positions too.
  bool counts_padding = false;
  // In (0, 1). It chooses among the fractional layouts.
  float phase = 0;
};

namespace ops {

// The first maximum of a window wins, and a NaN counts as one. `index` is int32.
void max_pool(Context& ctx, const View& x, const PoolWindows& windows, const OptionalView& out,
              const OptionalView& index);
void max_pool_grad(Context& ctx, const View& x, const View& dout, const PoolWindows& windows,
                   const View& dx);
void max_pool_grad_by_index(Context& ctx, const View& index, const View& dout,
                            const PoolWindows& windows, const View& dx);

void average_pool(Context& ctx, const View& x, const PoolWindows& windows, const View& out);
void average_pool_grad(Context& ctx, const View& dout, const PoolWindows& windows, const View& dx);

// The p-th root of the sum of p-th powers.
void lp_pool(Context& ctx, const View& x, const PoolWindows& windows, double p, const View& out);
void lp_pool_grad(Context& ctx, const View& x, const View& out, const View& dout,
                  const PoolWindows& windows, double p, const View& dx);

// Puts each value at its index, among zeros.
void unpool(Context& ctx, const View& x, const View& index, const View& out);
void unpool_grad(Context& ctx, const View& index, const View& dout, const View& dx);

}  // namespace ops
}  // namespace nvgpu
