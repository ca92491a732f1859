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
// `combine` must be commutative. One that uses `position` declares
// `static constexpr bool kNeedsPosition = true`. Results are the same from run to run.

#include "kernels/primitives/copy.h"
#include "kernels/primitives/group.cuh"
#include "kernels/primitives/launch.cuh"
#include "kernels/primitives/numbers/math.cuh"
#include "kernels/primitives/plans/reduce_plan.h"

namespace nvgpu {

// The reduction that only applies a combiner of math.cuh. Others derive from it.
template <class A, class Combiner>
struct Fold {
  using State = A;
  __device__ State identity() const { return Combiner::template identity<A>(); }
  template <class In>
  __device__ State load(In x, int64_t) const {
    return convert<A>(x);
  }
  __device__ State combine(State a, State b) const { return Combiner{}(a, b); }
  __device__ A finish(State total, int64_t) const { return total; }
};

namespace reduction {

template <class Op, class = void>
constexpr bool kNeedsPosition = false;
template <class Op>
constexpr bool kNeedsPosition<Op, std::void_t<decltype(Op::kNeedsPosition)>> = Op::kNeedsPosition;

template <class Op, class Out>
struct Job {
  using State = typename Op::State;

  ReducePlan plan;
  Op op;
  Out* out;
  State* partials;

  template <class In>
  __device__ void add(State& state, In x, int64_t position) const {
    state = op.combine(state, op.load(widen(x), position));
  }
  __device__ State combine_group(State state, int width) const {
    return group_reduce(state, width, [&](State a, State b) { return op.combine(a, b); });
  }
  __device__ void finish(int64_t output, State state) const {
    out[plan.out(output)] = convert<Out>(op.finish(state, plan.length));
  }
  __device__ void deliver(int64_t output, int part, State state) const {
    if (partials) {
      partials[output * plan.parts() + part] = state;
    } else {
      finish(output, state);
    }
  }
};

// Visits first, first + step, ... below `end`, with several loads in flight before any is used.
template <class Load, class Use>
__device__ void pipelined(int64_t first, int64_t end, int64_t step, Load load, Use use) {
  int64_t i = first;
#pragma unroll 1
  for (; i + (kReduceUnroll - 1) * step < end; i += kReduceUnroll * step) {
    decltype(load(i)) loaded[kReduceUnroll];
#pragma unroll
    for (int k = 0; k < kReduceUnroll; ++k) loaded[k] = load(i + k * step);
#pragma unroll
    for (int k = 0; k < kReduceUnroll; ++k) use(loaded[k], i + k * step);
  }
#pragma unroll 1
  for (; i < end; i += step) use(load(i), i);
}

// A group of threads reads along each row.
template <class In, class J>
__global__ void __launch_bounds__(kBlockSize)
    rows_kernel(const In* in, const __grid_constant__ J job) {
  constexpr int N = kLanesOf<In>;
  const ReducePlan& plan = job.plan;
  const uint32_t split = plan.blocks_per_split.quotient(blockIdx.x);
  const GroupPlace place =
      group_place(plan.width, blockIdx.x - split * plan.blocks_per_split.divisor());
  const int64_t first = split * plan.width + place.lane, step = plan.splits * plan.width;

  auto state = job.op.identity();
  if (place.group < plan.outputs) {
    const In* row = in + plan.kept(place.group);
    // Packs cover [head, tail), and single loads the rest.
    const int head = plan.packed ? (N - misalignment<N>(row)) % N : 0;
    const int64_t packs = plan.packed ? (plan.length - head) / N : 0;
    pipelined(
        first, packs, step,
        [&](int64_t i) { return load_pack<N>(row + plan.reduced(head + i * N)); },
        [&](const Pack<In, N>& pack, int64_t i) {
#pragma unroll
          for (int lane = 0; lane < N; ++lane) job.add(state, pack[lane], head + i * N + lane);
        });
    const auto position = [&](int64_t i) { return i < head ? i : i + packs * N; };
    pipelined(
        first, plan.length - packs * N, step,
        [&](int64_t i) { return row[plan.reduced(position(i))]; },
        [&](In x, int64_t i) { job.add(state, x, position(i)); });
  }
  state = job.combine_group(state, plan.width);
  if (place.group < plan.outputs && place.lane == 0) job.deliver(place.group, split, state);
}

// Each thread follows a few columns down, and the threads above one another are then combined.
template <class In, class J>
__global__ void __launch_bounds__(kBlockSize)
    columns_kernel(const In* in, const __grid_constant__ J job) {
  constexpr int N = kLanesOf<In>;
  using State = typename J::State;
  const ReducePlan& plan = job.plan;
  const uint32_t split = plan.blocks_per_split.quotient(blockIdx.x);
  const int64_t left =
      int64_t{blockIdx.x - split * plan.blocks_per_split.divisor()} * plan.width * N;
  const int x = threadIdx.x & (plan.width - 1), y = threadIdx.x / plan.width;
  const int height = kBlockSize / plan.width;
  const int64_t first = split * height + y, step = plan.splits * height;
  const int64_t columns = plan.outputs * plan.fold;

  // States of column `left + c`, as seen by the threads at height y, lie at [y][c].
  __shared__ State states[kBlockSize * N];
  if (plan.packed) {
    const int64_t column = left + x * N;
    State lane_states[N];
    int folded_row[N];
#pragma unroll
    for (int lane = 0; lane < N; ++lane) {
      lane_states[lane] = job.op.identity();
      folded_row[lane] =
          kNeedsPosition<decltype(job.op)> && plan.fold > 1 ? (column + lane) / plan.outputs : 0;
    }
    if (column < columns) {
      const In* top = in + plan.kept(column);
      pipelined(
          first, plan.length / plan.fold, step,
          [&](int64_t i) { return load_pack<N>(top + plan.reduced(i * plan.fold)); },
          [&](const Pack<In, N>& pack, int64_t i) {
#pragma unroll
            for (int lane = 0; lane < N; ++lane) {
              job.add(lane_states[lane], pack[lane], i * plan.fold + folded_row[lane]);
            }
          });
    }
#pragma unroll
    for (int lane = 0; lane < N; ++lane) states[threadIdx.x * N + lane] = lane_states[lane];
  } else {
#pragma unroll 1
    for (int c = x; c < plan.width * N && left + c < columns; c += plan.width) {
      const In* top = in + plan.kept(left + c);
      State state = job.op.identity();
      pipelined(
          first, plan.length, step, [&](int64_t i) { return top[plan.reduced(i)]; },
          [&](In value, int64_t i) { job.add(state, value, i); });
      states[y * plan.width * N + c] = state;
    }
  }
  __syncthreads();

#pragma unroll 1
  for (int c = threadIdx.x; c < plan.width * N && left + c < columns; c += kBlockSize) {
    State state = states[c];
#pragma unroll 1
    for (int above = 1; above < height; ++above) {
      state = job.op.combine(state, states[above * plan.width * N + c]);
    }
    int64_t output = left + c;
    int row_in_fold = 0;
    for (; output >= plan.outputs; output -= plan.outputs) ++row_in_fold;
    // The rows that did not fill a last fold.
    const int64_t leftover = (plan.length & ~int64_t{plan.fold - 1}) + row_in_fold;
    if (split == 0 && leftover < plan.length) {
      job.add(state, in[leftover * plan.outputs + output], leftover);
    }
    job.deliver(output, split * plan.fold + row_in_fold, state);
  }
}

template <class J>
__global__ void __launch_bounds__(kBlockSize)
    finish_kernel(int width, const __grid_constant__ J job) {
  const GroupPlace place = group_place(width);
  const bool active = place.group < job.plan.outputs;
  auto state = job.op.identity();
  for (int part = place.lane; active && part < job.plan.parts(); part += width) {
    state = job.op.combine(state, job.partials[place.group * job.plan.parts() + part]);
  }
  state = job.combine_group(state, width);
  if (active && place.lane == 0) job.finish(place.group, state);
}

}  // namespace reduction

// `out` broadcasts to `in`; the axes where it would have to are the reduced ones.
template <class Out, class In, class Op>
void reduce_as(Context& ctx, const Op& op, const View& out, const View& in) {
  using Job = reduction::Job<Op, Out>;
  require(in.dtype == kDType<In> && out.dtype == kDType<Out>, "cannot reduce ", in.dtype, " to ",
          out.dtype);
  if (out.empty()) return;
  const View source = unaliased(ctx, in, out);
  Job job{plan_reduce(ctx, source, out, kLanesOf<In>, reduction::kNeedsPosition<Op>), op,
          out.as<Out>(), nullptr};
  const ReducePlan& plan = job.plan;
  if (plan.parts() > 1) {
    job.partials = ctx.scratch_array<typename Job::State>(plan.outputs * plan.parts());
  }
  launch(ctx, plan.by_column ? reduction::columns_kernel<In, Job> : reduction::rows_kernel<In, Job>,
         {plan.blocks()}, source.as<In>(), job);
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
