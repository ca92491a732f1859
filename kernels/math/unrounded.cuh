#pragma once

// Reductions whose result can be had in float when the input is of a half type. Gradients and
// rescalings need that: the rounded result may have overflowed, or be too coarse to subtract.

#include "kernels/math/working_dtype.h"
#include "kernels/primitives/map.cuh"
#include "kernels/primitives/reduce.cuh"

namespace nvgpu {

// As `reduce`, for an `out` of the input's dtype or of its compute type.
template <template <class> class Reduction, class... Attributes>
void reduce_floats(Context& ctx, const View& out, const View& in, const Attributes&... attributes) {
  write_as(ctx, compute_dtype(out.dtype), out, [&](const View& result) {
    dispatch<Floats>(in.dtype, [&](auto zero) {
      using T = decltype(zero);
      reduce_as<Compute<T>, T>(ctx, Reduction<Compute<T>>{attributes...}, result, in);
    });
  });
}

// out = op(x, statistics...), where the statistics are of the compute type.
template <class Op, class... Views>
void map_with_statistics(Context& ctx, const Op& op, const View& out, const View& x,
                         const Views&... statistics) {
  dispatch<Floats>(x.dtype, [&](auto zero) {
    using T = decltype(zero);
    map_as<T, T, SameAs<Compute<T>, Views>...>(ctx, op, out, x,
                                               converted(ctx, statistics, kDType<Compute<T>>)...);
  });
}

}  // namespace nvgpu
