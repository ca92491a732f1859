#pragma once

// Reductions over any axes of any view. A reduction is a struct:
//
//   template <class A>
//   struct SumOfSquares {
//     using State = A;
//     __device__ State identity() const { return 0; }
//     __device__ State load(A x, int64_t position) const { return x * x; }
//     __device__ State combine(State a, State b) const { return a + b; }
//     __device__ A finish(State total, int64_t length) const { return total; }
//   };
//
// `combine` must be commutative. With several inputs, `load` takes an element of each. One that
// uses `position` declares `static constexpr bool kNeedsPosition = true`. Results are the same from
// run to run.

#include "kernels/device/reduce.cuh"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/launch.cuh"
#include "kernels/primitives/plans/reduce_plan.h"

namespace nvgpu {

// The inputs all have type In, and broadcast together. `out` broadcasts to them; the axes where it
// would have to are the reduced ones.
template <class Out, class In, class Op, class... Views>
void reduce_as(Context& ctx, const Op& op, const View& out, const Views&... in) {
  using Job = reduction::Job<Op, Out>;
  constexpr int kInputs = sizeof...(in);
  (require(in.dtype == kDType<In> && out.dtype == kDType<Out>, "cannot reduce ", in.dtype, " to ",
           out.dtype),
   ...);
  if (out.empty()) return;
  reduction::InputList<kInputs> inputs;
  Job job{plan_reduce(ctx, {&in...}, out, kLanesOf<In>, reduction::kNeedsPosition<Op>, inputs.each),
          op, out.as<Out>(), nullptr};
  const ReducePlan& plan = job.plan;
  if (plan.parts() > 1) {
    job.partials = ctx.scratch_array<typename Job::State>(plan.outputs * plan.parts());
  }
  launch(ctx,
         plan.by_column ? reduction::columns_kernel<In, kInputs, Job>
                        : reduction::rows_kernel<In, kInputs, Job>,
         {plan.blocks()}, inputs, job);
  if (job.partials) {
    const int width = power_of_two_covering(plan.parts() / 2, kBlockSize);
    launch(ctx, reduction::finish_kernel<Job>, {ceil_div(plan.outputs, kBlockSize / width)}, width,
           job);
  }
}

// For an input and output of one dtype in Set. The op is Reduction<Compute<T>>{attributes...}.
template <class Set, template <class> class Reduction, class... Attributes>
void reduce(Context& ctx, const View& out, const View& in, const Attributes&... attributes) {
  dispatch<Set>(in.dtype, [&](auto zero) {
    using T = decltype(zero);
    reduce_as<T, T>(ctx, Reduction<Compute<T>>{attributes...}, out, in);
  });
}

}  // namespace nvgpu
