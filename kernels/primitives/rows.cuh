#pragma once

// Ops that reduce along an axis and then write along it, such as softmax. The op is called with a
// Row, whose callbacks receive a position and the inputs' values there:
//
//   struct Normalize {
//     template <class Row>
//     __device__ void operator()(Row& row) const {
//       const auto total = row.reduce(Plus{}, [](int64_t, auto x) { return x; });
//       row.write([=](int64_t, auto x) { return x / total; });
//     }
//   };
//
// A row that fits in registers is read from memory once. Every thread must make the same calls of
// reduce, even those whose row is past the end.

#include "kernels/device/rows.cuh"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/launch.cuh"
#include "kernels/primitives/plans/rows_plan.h"

namespace nvgpu {

// All tensors have type T and the shape of `out`, which has at least one dimension.
template <class T, class Op, class... Views>
void for_each_row(Context& ctx, const Op& op, int axis, const View& out, const Views&... inputs) {
  constexpr int kInputs = sizeof...(inputs);
  require(((inputs.dtype == kDType<T> && inputs.shape == out.shape) && ...),
          "every input must have dtype ", out.dtype, " and shape ", out.shape);
  const auto safe = [&](const View& in) {
    return same_elements(in, out) ? in : unaliased(ctx, in, out);
  };
  const auto run = [&](const auto&... sources) {
    const RowsPlan plan = plan_rows(ctx, {&sources..., &out}, axis, kLanesOf<T>, kMaxBlockSize);
    const int threads = plan.width > kBlockSize / 2 ? plan.width : kBlockSize / 2;
    launch(ctx,
           plan.cached ? rowwise::rows_kernel<T, kInputs, true, Op>
                       : rowwise::rows_kernel<T, kInputs, false, Op>,
           {ceil_div(plan.rows, threads / plan.width), threads},
           {plan, row_operand(out, axis), {row_operand(sources, axis)...}, op});
  };
  run(safe(inputs)...);
}

}  // namespace nvgpu
