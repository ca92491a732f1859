#pragma once

#include "headers/context.h"

namespace nvgpu::ops {

// NumPy's matmul: batch dimensions broadcast, and a vector is a row on the left and a column on
// the right. The flags swap an input's last two axes.
Dims matmul_shape(const View& x, const View& y, bool transpose_x, bool transpose_y);
void matmul(Context& ctx, const View& x, const View& y, bool transpose_x, bool transpose_y,
            const View& out);
void matmul_grad(Context& ctx, const View& x, const View& y, const View& dout, bool transpose_x,
                 bool transpose_y, const OptionalView& dx, const OptionalView& dy);

// x @ weight + bias, where weight is a matrix and bias broadcasts to one row.
void linear(Context& ctx, const View& x, const View& weight, const View& bias,
            bool transpose_weight, const View& out);

}  // namespace nvgpu::ops
