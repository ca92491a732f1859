#pragma once

// What reductions and scans share. Each is a struct with a State, as Fold is.

#include <utility>

#include "kernels/device/numbers/math.cuh"

namespace nvgpu {

// Only applies a combiner of math.cuh. Others derive from it.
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

template <class Op, class Input, size_t... I>
__device__ auto load_state(const Op& op, Input input, int64_t position, std::index_sequence<I...>) {
  return op.load(widen(input(I))..., position);
}

// The state of one position, where input(k) gives the k-th input's element there.
template <int kInputs, class Op, class Input>
__device__ typename Op::State load_state(const Op& op, Input input, int64_t position) {
  return load_state(op, input, position, std::make_index_sequence<kInputs>{});
}

}  // namespace nvgpu
