#pragma once

#include <string>
#include <vector>

#include "headers/context.h"

namespace nvgpu {

// A tensor with one character for each axis.
struct Labelled {
  std::string labels;
  View view;
};

namespace ops {

// Multiplies one or two operands, and sums over the labels that `out` lacks. A label that a tensor
// repeats names its diagonal, and an axis of size 1 broadcasts.
void einsum(Context& ctx, const std::vector<Labelled>& operands, const Labelled& out);

// `gradient` is that of operands[position]. One operand may be real where `dout` is complex.
void einsum_grad(Context& ctx, const std::vector<Labelled>& operands, const Labelled& dout,
                 size_t position, const View& gradient);

// out[n, o] = x[n] @ weight[o] @ y[n] + bias[o]
void bilinear(Context& ctx, const View& x, const View& y, const View& weight,
              const OptionalView& bias, const View& out);
void bilinear_grad(Context& ctx, const View& x, const View& y, const View& weight, const View& dout,
                   const OptionalView& dx, const OptionalView& dy, const OptionalView& dweight,
                   const OptionalView& dbias);

}  // namespace ops
}  // namespace nvgpu
