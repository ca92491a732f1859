#pragma once

#include "headers/context.h"

namespace nvgpu::ops {

// NumPy's matmul: batch dimensions broadcast, and a vector is a row on the left and a column on
// the right. The flags swap an input's last two axes.
Dims matmul_shape(const View& x, const View& y, bool transpose_x, bool transpose_y);
void matmul(Context& ctx, const View& x, const View& y, bool transpose_x, bool transpose_y,
            const View& out);

// One input may be real where the other and `dout` are complex.
void matmul_grad(Context& ctx, const View& x, const View& y, const View& dout, bool transpose_x,
                 bool transpose_y, const OptionalView& dx, const OptionalView& dy);

// The gradients of matmul_grad's inputs, from those of its outputs. An absent one counts as zero.
void matmul_double_grad(Context& ctx, const View& x, const View& y, const View& dout,
                        const OptionalView& ddx, const OptionalView& ddy, bool transpose_x,
                        bool transpose_y, const OptionalView& dx, const OptionalView& dy,
                        const OptionalView& ddout);

// The same step once more. Each struct is named for the tensors whose gradients it holds.
struct DoubleGradOutputs {
  OptionalView dx, dy, ddout;
};
struct DoubleGradInputs {
  OptionalView x, y, dout, ddx, ddy;
};
void matmul_triple_grad(Context& ctx, const View& x, const View& y, const View& dout,
                        const OptionalView& ddx, const OptionalView& ddy,
                        const DoubleGradOutputs& incoming, bool transpose_x, bool transpose_y,
                        const DoubleGradInputs& gradients);

// beta * input + alpha * x @ y, where `input` broadcasts, and is not read if beta is 0.
void addmm(Context& ctx, const View& input, const View& x, const View& y, double beta, double alpha,
           const View& out);

// x @ weight + bias, where weight is a matrix and bias broadcasts to one row.
void linear(Context& ctx, const View& x, const View& weight, const View& bias,
            bool transpose_weight, const View& out);

// `view` itself if it is real, and otherwise its conjugate in scratch memory.
View conjugated(Context& ctx, const View& view);

}  // namespace nvgpu::ops
