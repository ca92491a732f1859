#pragma once

// Scans along one axis. A scan is a struct like a reduction (see reduce.cuh), whose `finish` is
// called for every element:
//
//   struct Decay {  // y[i] = rate[i] * y[i - 1] + x[i]
//     struct State { float rate, sum; };
//     __device__ State identity() const { return {1, 0}; }
//     __device__ State load(float rate, float x, int64_t position) const { return {rate, x}; }
//     __device__ State combine(State a, State b) const {
//       return {a.rate * b.rate, a.sum * b.rate + b.sum};
//     }
//     __device__ float finish(State state, int64_t length) const { return state.sum; }
//   };
//   scan_as<float, float>(ctx, Decay{}, axis, {}, {y}, rate, x);
//
// `combine` takes the earlier state first, and need not be commutative. A `finish` that returns a
// Numbered fills a second output. Results are the same from run to run.

#include "kernels/device/scan_columns.cuh"
#include "kernels/device/scan_rows.cuh"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/launch.cuh"
#include "kernels/primitives/plans/scan_plan.h"
#include "kernels/primitives/scan_form.h"

namespace nvgpu {
namespace scanning {

template <class J>
void scan_rows(Context& ctx, J job, int64_t count) {
  constexpr int kTile = kTileSize<typename J::In>;
  const int64_t tiles = ceil_div(count, kTile), start = job.reverse ? count - 1 : 0;
  TilesPlan plan{count, job.reverse ? -1 : 1, !job.reverse,
                 FastDivisor(job.length < 2 * kTile ? job.length : 2 * kTile), nullptr};
  const auto start_at = [&](auto*& data) {
    plan.is_aligned &= reinterpret_cast<uintptr_t>(data) % kPackBytes == 0;
    data += start;
  };
  for (auto*& input : job.inputs) start_at(input);
  start_at(job.out);
  if (J::kNumbered) start_at(job.numbers);
  if (tiles > 1 && kTile % job.length != 0) {
    const int64_t words = tree_size(tiles) * sizeof(Mailbox<typename J::State>) / sizeof(int64_t);
    const View zeros = ctx.scratch(DType::kInt64, {words});
    fill(ctx, 0, zeros);
    plan.tree = zeros.data;
  }
  launch(ctx, rows_kernel<J>, {tiles}, job, plan);
}

template <class Op>
OfStates<Op> of_states(const Op& op) {
  return {op};
}
// These two already scan their own states, which saves compiling another kernel.
template <class Op>
OfStates<Op> of_states(const OfStates<Op>& op) {
  return op;
}
template <class A, class Combiner>
Fold<A, Combiner> of_states(const Fold<A, Combiner>& op) {
  return op;
}

template <class J>
void scan_columns(Context& ctx, const J& job, int64_t outer, int64_t inner) {
  using State = typename J::State;
  const int64_t part_length = length_of_parts(ctx, job.length, outer * inner);
  const int64_t parts = ceil_div(job.length, part_length);
  const ColumnsPlan plan{inner, parts, part_length, outer * parts * inner};
  const LaunchShape shape{ceil_div(plan.threads, kBlockSize)};
  State* totals = nullptr;
  if (parts > 1) {
    totals = ctx.scratch_array<State>(plan.threads);
    J summing = job;
    summing.out = nullptr;
    launch(ctx, columns_kernel<J>, shape, summing, plan, totals);
    const auto op = of_states(job.op);
    using Carrying = Job<std::decay_t<decltype(op)>, State, State, 1>;
    scan_columns(ctx, Carrying{op, {totals}, totals, nullptr, parts, false, false}, outer, inner);
  }
  launch(ctx, columns_kernel<J>, shape, job, plan, totals);
}

}  // namespace scanning

struct ScanOutputs {
  View values;
  OptionalView numbers = std::nullopt;
};

// Any views of one shape, which may overlap. The kernels read In and write Out, and tensors of
// other dtypes are converted.
template <class Out, class In, class Op, class... Views>
void scan_as(Context& ctx, const Op& op, int axis, ScanForm form, const ScanOutputs& out,
             const Views&... inputs) {
  constexpr int kInputs = sizeof...(inputs);
  using Job = scanning::Job<Op, Out, In, kInputs>;
  if (out.values.empty()) return;
  const Dims& shape = out.values.shape;
  const View sources[] = {
      densified(ctx, converted(ctx, inputs, kDType<In>).broadcast_to(shape))...};
  const View values = scanning::writable(ctx, out.values, kDType<Out>, sources, kInputs);
  const View numbers =
      Job::kNumbered ? scanning::writable(ctx, out.numbers.value(), DType::kInt64, sources, kInputs)
                     : View{};
  Job job{op,          {}, values.as<Out>(), numbers.as<int64_t>(), shape[axis], form.exclusive,
          form.reverse};
  for (int k = 0; k < kInputs; ++k) job.inputs[k] = sources[k].template as<In>();

  const int64_t outer = shape.range(0, axis).product();
  const int64_t inner = shape.range(axis + 1, shape.size()).product();
  if (inner == 1) {
    scanning::scan_rows(ctx, job, outer * job.length);
  } else {
    scanning::scan_columns(ctx, job, outer, inner);
  }
  copy(ctx, values, out.values);
  if (Job::kNumbered) copy(ctx, numbers, *out.numbers);
}

// The type in Set that a scan of `dtype` works in: itself, or else float or int64.
template <class Set>
DType scanned_as(DType dtype) {
  const auto ignore = [](auto) {};
  if (visit_dtype(Set{}, dtype, ignore)) return dtype;
  return kInexact.contains(dtype) ? compute_dtype(dtype) : DType::kInt64;
}

// The scan that only applies a combiner, as those of math.cuh are.
template <class Set, class Combiner>
void scan(Context& ctx, const View& x, int axis, const View& out, ScanForm form = {}) {
  dispatch<Set>(scanned_as<Set>(out.dtype), [&](auto zero) {
    using T = decltype(zero);
    scan_as<T, T>(ctx, Fold<Compute<T>, Combiner>{}, axis, form, {out}, x);
  });
}

}  // namespace nvgpu
