#pragma once

// Gradients of ops of one input. The op's functor also gives its derivative, as a function of
// whichever of x and out Paddle keeps for the backward pass:
//
//   struct Tanh {
//     template <class A> __device__ A operator()(A x) const { return tanh(x); }
//     template <class A> __device__ A slope(A out) const { return A(1) - out * out; }
//   };
//   map_gradient<Floats>(ctx, Tanh{}, dx, out, dout);

#include "kernels/device/functors/chain_rule.cuh"
#include "kernels/primitives/map.cuh"

namespace nvgpu {

template <class Set, class Op>
void map_gradient(Context& ctx, const Op& op, const View& dx, const View& kept, const View& dout) {
  map<Set>(ctx, ChainRule<Op>{op}, dx, kept, dout);
}

}  // namespace nvgpu
