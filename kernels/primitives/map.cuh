#pragma once

// Elementwise ops: out = op(inputs...), with the inputs broadcast to the output's shape.

#include "kernels/primitives/for_each.cuh"

namespace nvgpu {

template <class Op>
struct AssignResult {
  static constexpr int kLanes = kLanesAllowed<Op>;
  Op op;

  template <class Out, class... In>
  __device__ void operator()(Out& out, In... inputs) const {
    out = convert<Out>(op(inputs...));
  }
};

template <class T, class>
using SameAs = T;

// With each tensor's type given: map_as<T, bool, T, T>(ctx, Where{}, out, condition, x, y).
template <class Out, class... In, class Op, class... Views>
void map_as(Context& ctx, const Op& op, const View& out, const Views&... inputs) {
  for_each(ctx, AssignResult<Op>{op}, write<Out>(out), read<In>(inputs)...);
}

// For tensors of one dtype, which must be in Set.
template <class Set, class Op, class... Views>
void map(Context& ctx, const Op& op, const View& out, const Views&... inputs) {
  dispatch<Set>(out.dtype, [&](auto zero) {
    using T = decltype(zero);
    map_as<T, SameAs<T, Views>...>(ctx, op, out, inputs...);
  });
}

// For inputs of one dtype, which must be in Set, and an output of type Out.
template <class Out, class Set, class Op, class... Views>
void map_to(Context& ctx, const Op& op, const View& out, const View& first, const Views&... rest) {
  dispatch<Set>(first.dtype, [&](auto zero) {
    using T = decltype(zero);
    map_as<Out, T, SameAs<T, Views>...>(ctx, op, out, first, rest...);
  });
}

}  // namespace nvgpu
