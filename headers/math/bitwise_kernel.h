#pragma once

#include "headers/context.h"

namespace nvgpu::ops {

// Inputs broadcast to `out`.

void bitwise_and(Context& ctx, const View& x, const View& y, const View& out);
void bitwise_or(Context& ctx, const View& x, const View& y, const View& out);
void bitwise_xor(Context& ctx, const View& x, const View& y, const View& out);
void bitwise_not(Context& ctx, const View& x, const View& out);

// A count that is negative, or as large as the type is wide, shifts every bit out. An arithmetic
// right shift brings in copies of the sign bit; to the left, the two kinds of shift are the same.
void bitwise_left_shift(Context& ctx, const View& x, const View& count, bool arithmetic,
                        const View& out);
void bitwise_right_shift(Context& ctx, const View& x, const View& count, bool arithmetic,
                         const View& out);

// Any value but zero is true, and `out` is bool.
void logical_and(Context& ctx, const View& x, const View& y, const View& out);
void logical_or(Context& ctx, const View& x, const View& y, const View& out);
void logical_xor(Context& ctx, const View& x, const View& y, const View& out);
void logical_not(Context& ctx, const View& x, const View& out);

}  // namespace nvgpu::ops
