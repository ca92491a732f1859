#pragma once

// The kernels of reductions. kernels/primitives/reduce.cuh describes and launches them.

#include "kernels/device/fold.cuh"
#include "kernels/device/group.cuh"
#include "kernels/device/out_of_line.h"
#include "kernels/device/reduce_plan.h"

namespace nvgpu::reduction {

template <class Op, class = void>
constexpr bool kNeedsPosition = false;
template <class Op>
constexpr bool kNeedsPosition<Op, std::void_t<decltype(Op::kNeedsPosition)>> = Op::kNeedsPosition;

// N neighbouring elements of every input.
template <class In, int kInputs, int N>
struct Loaded {
  Pack<In, N> packs[kInputs];
};

// For each input, the elements that make up one output.
template <class In, int kInputs>
class Line {
 public:
  NVGPU_EMULATED_OUT_OF_LINE Line(const ReduceInput* inputs, int64_t output) : inputs_(inputs) {
#pragma unroll
    for (int k = 0; k < kInputs; ++k) {
      starts_[k] = static_cast<const In*>(inputs[k].data) + inputs[k].kept(output);
    }
  }

  __device__ const In* start() const { return starts_[0]; }

  template <int N>
  NVGPU_EMULATED_OUT_OF_LINE Loaded<In, kInputs, N> load(int64_t position) const {
    Loaded<In, kInputs, N> loaded;
#pragma unroll
    for (int k = 0; k < kInputs; ++k) {
      loaded.packs[k] = load_pack<N>(starts_[k] + inputs_[k].reduced(position));
    }
    return loaded;
  }

 private:
  const ReduceInput* inputs_;
  const In* starts_[kInputs];
};

template <int kInputs>
struct InputList {
  ReduceInput each[kInputs];
};

template <class Op, class Out>
struct Job {
  using State = typename Op::State;

  ReducePlan plan;
  Op op;
  Out* out;
  State* partials;

  template <class In, int kInputs, int N>
  NVGPU_EMULATED_OUT_OF_LINE void add(State& state, const Loaded<In, kInputs, N>& loaded, int lane,
                                      int64_t position) const {
    const auto input = [&](int k) { return loaded.packs[k][lane]; };
    state = op.combine(state, load_state<kInputs>(op, input, position));
  }
  NVGPU_EMULATED_OUT_OF_LINE State combine_group(State state, int width) const {
    return group_reduce(state, width, [&](State a, State b) { return op.combine(a, b); });
  }
  NVGPU_EMULATED_OUT_OF_LINE void finish(int64_t output, State state) const {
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
template <class In, int kInputs, class J>
__global__ void __launch_bounds__(kBlockSize)
    rows_kernel(const __grid_constant__ InputList<kInputs> inputs, const __grid_constant__ J job) {
  constexpr int N = kLanesOf<In>;
  const ReducePlan& plan = job.plan;
  const uint32_t split = plan.blocks_per_split.quotient(blockIdx.x);
  const GroupPlace place =
      group_place(plan.width, blockIdx.x - split * plan.blocks_per_split.divisor());
  const int64_t first = split * plan.width + place.lane, step = plan.splits * plan.width;

  auto state = job.op.identity();
  if (place.group < plan.outputs) {
    const Line<In, kInputs> row(inputs.each, place.group);
    // Packs cover [head, tail), and single loads the rest.
    const int head = plan.packed ? (N - misalignment<N>(row.start())) % N : 0;
    const int64_t packs = plan.packed ? (plan.length - head) / N : 0;
    pipelined(
        first, packs, step, [&](int64_t i) { return row.template load<N>(head + i * N); },
        [&](const Loaded<In, kInputs, N>& loaded, int64_t i) {
#pragma unroll
          for (int lane = 0; lane < N; ++lane) job.add(state, loaded, lane, head + i * N + lane);
        });
    const auto position = [&](int64_t i) { return i < head ? i : i + packs * N; };
    pipelined(
        first, plan.length - packs * N, step,
        [&](int64_t i) { return row.template load<1>(position(i)); },
        [&](const Loaded<In, kInputs, 1>& loaded, int64_t i) {
          job.add(state, loaded, 0, position(i));
        });
  }
  state = job.combine_group(state, plan.width);
  if (place.group < plan.outputs && place.lane == 0) job.deliver(place.group, split, state);
}

// Each thread follows a few columns down, and the threads above one another are then combined.
template <class In, int kInputs, class J>
__global__ void __launch_bounds__(kBlockSize)
    columns_kernel(const __grid_constant__ InputList<kInputs> inputs,
                   const __grid_constant__ J job) {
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
      const Line<In, kInputs> line(inputs.each, column);
      pipelined(
          first, plan.length / plan.fold, step,
          [&](int64_t i) { return line.template load<N>(i * plan.fold); },
          [&](const Loaded<In, kInputs, N>& loaded, int64_t i) {
#pragma unroll
            for (int lane = 0; lane < N; ++lane) {
              job.add(lane_states[lane], loaded, lane, i * plan.fold + folded_row[lane]);
            }
          });
    }
#pragma unroll
    for (int lane = 0; lane < N; ++lane) states[threadIdx.x * N + lane] = lane_states[lane];
  } else {
#pragma unroll 1
    for (int c = x; c < plan.width * N && left + c < columns; c += plan.width) {
      const Line<In, kInputs> line(inputs.each, left + c);
      State state = job.op.identity();
      pipelined(
          first, plan.length, step, [&](int64_t i) { return line.template load<1>(i); },
          [&](const Loaded<In, kInputs, 1>& loaded, int64_t i) { job.add(state, loaded, 0, i); });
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
      const Line<In, kInputs> line(inputs.each, output);
      job.add(state, line.template load<1>(leftover), 0, leftover);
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

}  // namespace nvgpu::reduction
