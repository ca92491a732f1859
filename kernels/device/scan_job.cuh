#pragma once

// What both kernels of a scan are given. kernels/primitives/scan.cuh describes and launches them.

#include "kernels/device/fold.cuh"

namespace nvgpu {

// A result that comes with a whole number, such as its position. That goes to a second output.
template <class A>
struct Numbered {
  A value;
  int64_t number;
};

namespace scanning {

template <class Result>
constexpr bool kIsNumbered = false;
template <class A>
constexpr bool kIsNumbered<Numbered<A>> = true;

// The tensors are dense, and an output is either the same as an input or apart from it.
template <class OpType, class OutType, class InType, int kInputCount>
struct Job {
  using Op = OpType;
  using Out = OutType;
  using In = InType;
  using State = typename Op::State;
  static constexpr int kInputs = kInputCount;
  using Result = decltype(std::declval<Op>().finish(std::declval<State>(), 0));
  static constexpr bool kNumbered = kIsNumbered<Result> && !kIsNumbered<Out>;

  Op op;
  const In* inputs[kInputs];
  Out* out;
  int64_t* numbers;
  int64_t length;
  bool exclusive, reverse;

  // So that a job is a combiner.
  __device__ State operator()(State earlier, State later) const {
    return op.combine(earlier, later);
  }

  // The state of the element that has `before` others ahead of it in the scan's order.
  template <class Input>
  __device__ State load(Input input, int64_t before) const {
    return load_state<kInputs>(op, input, reverse ? length - 1 - before : before);
  }

  __device__ Numbered<Out> finish(State state) const {
    const auto result = op.finish(state, length);
    if constexpr (kNumbered) {
      return {convert<Out>(result.value), result.number};
    } else {
      return {convert<Out>(result), 0};
    }
  }
};

}  // namespace scanning
}  // namespace nvgpu
