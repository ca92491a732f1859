#pragma once

#include "kernels/primitives/gradients.cuh"

namespace nvgpu {

// gradient = op(dout, inputs...), summed over the axes along which its input was broadcast.
// Dtypes outside Set, which are integers, go through double.
template <class Set, class Op, class... Views>
void sum_terms(Context& ctx, const Op& op, const View& gradient, const View& dout,
               const Views&... inputs) {
  const auto ignore = [](auto) {};
  if (!visit_dtype(Set{}, gradient.dtype, ignore)) {
    const View total = ctx.scratch(DType::kFloat64, gradient.shape);
    map_and_sum_to<Types<double>>(ctx, op, total, converted(ctx, dout, total.dtype),
                                  converted(ctx, inputs, total.dtype)...);
    copy(ctx, total, gradient);
  } else if (gradient.dtype == DType::kFloat16 && gradient.numel() < dout.numel()) {
    // Terms may pass 65504, or vanish below 6e-8, although their sum does neither.
    const View terms = ctx.scratch(DType::kFloat32, dout.shape);
    const View total = ctx.scratch(DType::kFloat32, gradient.shape);
    for_each(ctx, AssignResult<Op>{op}, write<float>(terms), read<float16>(dout),
             read<float16>(inputs)...);
    sum_to(ctx, terms, total);
    copy(ctx, total, gradient);
  } else {
    map_and_sum_to<Set>(ctx, op, gradient, dout, inputs...);
  }
}

// A writer for write_gradients that calls sum_terms.
template <class Set = Floats, class Op, class... Views>
auto summed(Context& ctx, const Op& op, const View& dout, const Views&... inputs) {
  return [&ctx, op, &dout, &inputs...](const View& gradient) {
    sum_terms<Set>(ctx, op, gradient, dout, inputs...);
  };
}

}  // namespace nvgpu
